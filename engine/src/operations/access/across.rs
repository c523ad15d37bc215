//! Reading across applications.

use std::ops::Deref;

use hookpost_model::{AppId, Permission, Problem, Result};

use super::{Caller, Can, can};
use crate::{
    operations::Engine,
    store::{
        reach,
        reach::{Owned, Reach},
        search::Sight,
    },
};

/// Proof that a caller may read some applications. It has no one application, so what can only be
/// about one takes a [`Can`] instead.
#[derive(Debug, Clone)]
pub struct Readable {
    pub(super) caller: Caller,
    pub(super) reach: Reach,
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
        self.reach.only()
    }

    pub(in crate::operations) fn reach(&self) -> &Reach {
        &self.reach
    }

    pub(in crate::operations) fn sight(&self) -> Sight {
        Sight {
            reach: self.reach.clone(),
            is_a_customer: self.caller.is_a_customer(),
            sees_payloads: self.caller.sees_payloads,
        }
    }
}

impl Engine {
    /// The permission to read every application that the caller may know of, but `system`.
    pub fn permit_across(&self, caller: &Caller) -> Result<Readable> {
        caller.require(Permission::Read)?;
        if caller.bound_to.is_some() {
            return Err(Problem::forbidden(
                "This covers every application. Use an unbound key.",
            ));
        }
        Ok(Readable {
            caller: caller.clone(),
            reach: caller.reach(),
        })
    }

    /// The application in which to look for this: the caller's, or else the one that has it.
    pub(in crate::operations) async fn owner_of<Id: Owned>(
        &self,
        can: &Readable,
        id: Id,
    ) -> Result<AppId> {
        reach::owner_of(self.db.read(), &can.reach, id).await
    }
}
