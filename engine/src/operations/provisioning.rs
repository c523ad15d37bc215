//! Making sure of a customer's application, as often as a product likes.

use hookpost_model::{
    AppId, Application, ApplicationChange, ApplicationSetup, Code, NewApplication, Permission,
    Problem, Result,
};

use super::{Caller, Can, applications::guard_admins_fields, can};
use crate::operations::nouns::Applications;

pub enum Provisioned {
    Created(Application),
    Updated(Application),
}

impl Applications<'_> {
    pub async fn provision(
        self,
        can: &Can<can::CreateApplications>,
        client_id: &str,
        setup: ApplicationSetup,
    ) -> Result<Provisioned> {
        let client_id = client_id.trim();
        if setup
            .client_id
            .as_ref()
            .is_some_and(|given| given.trim() != client_id)
        {
            return Err(Problem::invalid(
                "client_id",
                "The path and the body name different client ids. Leave it out of the body.",
            ));
        }
        guard_admins_fields(can.caller(), &setup.policy, setup.trusted)?;
        if self.id_of(client_id).await?.is_none() {
            match self.create(can, as_new(client_id, setup.clone())).await {
                // Another call has made it meanwhile.
                Err(problem) if problem.code == Code::AlreadyExists => {}
                created => return created.map(Provisioned::Created),
            }
        }
        let id = self.existing(client_id).await?;
        self.update(can.caller(), id, setup)
            .await
            .map(Provisioned::Updated)
    }

    async fn update(
        self,
        caller: &Caller,
        id: AppId,
        setup: ApplicationSetup,
    ) -> Result<Application> {
        if id.is_built_in() {
            caller.require(Permission::Administer)?;
        }
        let change = ApplicationChange {
            name: setup.name,
            policy: setup.policy.map(Some),
            alert_emails: setup.alert_emails,
            trusted: setup.trusted,
            suspended: setup.suspended,
            limits: setup.limits,
            metadata: setup.metadata,
            ..ApplicationChange::default()
        };
        self.store_change(caller, id, change).await
    }
}

fn as_new(client_id: &str, setup: ApplicationSetup) -> NewApplication {
    NewApplication {
        name: setup.name.unwrap_or_default(),
        client_id: Some(client_id.into()),
        policy: setup.policy,
        alert_emails: setup.alert_emails,
        trusted: setup.trusted,
        suspended: setup.suspended,
        limits: setup.limits,
        metadata: setup.metadata,
        ..NewApplication::default()
    }
}
