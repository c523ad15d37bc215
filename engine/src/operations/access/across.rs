//! Reading across applications.

use std::ops::Deref;

use hookpost_model::{AppId, Permission, Problem, Result};

use super::{Caller, Can, can};
use crate::{
    operations::Engine,
    store::{reach, reach::Owned},
};

/// Proof that a caller may read some applications. It has no one application, so what can only be
/// about one takes a [`Can`] instead.
#[derive(Debug)]
pub struct Readable {
    pub(super) caller: Caller,
    /// None means every application but `system`.
    pub(super) only: Option<AppId>,
}

impl Deref for Can<can::Read> {
    type Target = Readable;

    fn deref(&self) -> &Readable {
        &self.reach
    }
}

impl From<Can<can::Read>> for Readable {
    fn from(can: Can<can::Read>) -> Self {
        can.reach
    }
}

impl Readable {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Its application, unless it reads across them all.
    pub fn only(&self) -> Option<AppId> {
        self.only
    }
}

impl Engine {
    /// The permission to read every application but `system`.
    pub fn permit_across(&self, caller: &Caller) -> Result<Readable> {
        caller.require(Permission::Read)?;
        if caller.bound_to.is_some() {
            return Err(Problem::forbidden(
                "This covers every application. Use an unbound key.",
            ));
        }
        Ok(Readable {
            caller: caller.clone(),
            only: None,
        })
    }

    /// The application in which to look for this: the caller's, or else the one that has it.
    pub(in crate::operations) async fn owner_of<Id: Owned>(
        &self,
        can: &Readable,
        id: Id,
    ) -> Result<AppId> {
        reach::owner_of(self.db.read(), can.only(), id).await
    }
}
