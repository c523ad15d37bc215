use std::fmt::Display;

#[derive(Default)]
pub struct Count {
    pub copied: usize,
    pub known: usize,
    pub listed: usize,
}

#[derive(Default)]
pub struct Report {
    pub event_types: Count,
    pub applications: Count,
    pub endpoints: Count,
    /// Queues, buckets and the like, which are not copied.
    pub other_destinations: usize,
    shortfalls: Vec<String>,
}

impl Report {
    pub fn note(&mut self, thing: &str, shortfall: impl Display) {
        // It quotes the other server, whose text must not reach the terminal as commands.
        let line = format!("{thing}: {shortfall}").replace(char::is_control, " ");
        self.shortfalls.push(line);
    }

    pub fn print(&self, is_dry_run: bool) {
        let verb = if is_dry_run { "to copy" } else { "copied" };
        for (
            noun,
            Count {
                copied,
                known,
                listed,
            },
        ) in [
            ("Event types", &self.event_types),
            ("Applications", &self.applications),
            ("Endpoints", &self.endpoints),
        ] {
            let left_out = listed - copied - known;
            println!("{noun}: {copied} {verb}, {known} already here, {left_out} left out");
        }
        if self.other_destinations > 0 {
            println!(
                "Other kinds of destination: {} left out",
                self.other_destinations
            );
        }
        if !self.shortfalls.is_empty() {
            println!("\nNot carried over:");
        }
        for line in &self.shortfalls {
            println!("  {line}");
        }
    }
}
