/// Reading, comparing or writing this many bytes takes about as long as any other step.
const BYTES_A_STEP: usize = 4;

/// Steps that may still be taken. They are counted, not timed, so that load never changes a result.
pub(crate) struct Budget {
    left: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Exhausted;

impl Budget {
    pub fn of(steps: usize) -> Self {
        Self { left: steps }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        let left = self.left.checked_sub(steps);
        self.left = left.unwrap_or(0);
        left.map(drop).ok_or(Exhausted)
    }

    pub fn spend_on_bytes(&mut self, bytes: usize) -> Result<(), Exhausted> {
        self.spend(1 + bytes / BYTES_A_STEP)
    }
}
