//! Ways in and out.

#[cfg(feature = "ssr")]
use hookpost_model::Permission;
use hookpost_model::{Application, Policy, Secret, Standing, Timestamp, WaysIn, views::Invitation};

use super::prelude::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub rights: Rights,
    pub name: String,
    /// On the instance's screens, the first that the user can see.
    pub application: Application,
    pub policy: Policy,
    /// Whether the visitor can see an outbox, or more than one application beside `system`.
    pub has_home: bool,
    /// The names in the catalogue.
    pub listed_types: Vec<String>,
    pub public_url: String,
    pub delivers: bool,
    pub sends_mail: bool,
    /// Under `--dev`.
    pub sample: Option<Sample>,
    pub now: Timestamp,
}

/// What decides which controls a screen has.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rights {
    pub standing: Standing,
    pub sees_payloads: bool,
}

#[cfg(feature = "ssr")]
impl From<&hookpost_engine::Caller> for Rights {
    fn from(caller: &hookpost_engine::Caller) -> Self {
        Self {
            standing: caller.standing(),
            sees_payloads: caller.sees_payloads(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub url: String,
    pub is_down: bool,
}

#[server(prefix = "/console", endpoint = "read_visit", input = Json)]
pub async fn read_visit(scope: Scope) -> Outcome<Visit> {
    let visitor = visitor(scope).await?;
    let engine = &visitor.engine;
    let can = visitor.can().await?;
    let sample = leptos::prelude::expect_context::<crate::Host>().sample;
    Ok(Visit {
        application: engine.applications().get(&can).await?,
        policy: engine.policy().in_effect(&can).await?,
        has_home: has_home(&visitor).await?,
        listed_types: engine.catalogue().names(&visitor.can().await?).await?,
        rights: can.caller().into(),
        name: can.caller().name().into(),
        public_url: engine.config().public_url.clone(),
        delivers: engine.config().deliver,
        sends_mail: engine.config().mailer.is_some(),
        sample: sample.map(|sample| Sample {
            is_down: sample.is_down(),
            url: sample.url,
        }),
        now: engine.now(),
    })
}

#[cfg(feature = "ssr")]
async fn has_home(visitor: &crate::server::Visitor) -> Outcome<bool> {
    if !visitor.caller.may(Permission::ListApplications) {
        return Ok(false);
    }
    let can = visitor.can().await?;
    let engine = &visitor.engine;
    Ok(engine.monitoring().outbox_status(&can).is_some()
        || engine.applications().first_two(&can).await?.len() > 1)
}

/// The ways in, and whether there is a user.
#[server(prefix = "/console", endpoint = "read_ways_in", input = Json)]
pub async fn read_ways_in() -> Outcome<(WaysIn, bool)> {
    let engine = engine();
    Ok((engine.config().ways_in, engine.users().exist().await?))
}

#[server(prefix = "/console", endpoint = "sign_in", input = Json)]
pub async fn sign_in(
    email: String,
    password: Secret,
    #[server(default)] code: Secret,
) -> Outcome<()> {
    let given = hookpost_engine::Credentials {
        email,
        password,
        code,
    };
    Cookie::Console.keep(
        &engine()
            .sessions()
            .sign_in(given, crate::server::client_address())
            .await?,
    );
    Ok(())
}

#[server(prefix = "/console", endpoint = "sign_out", input = Json)]
pub async fn sign_out(scope: Scope) -> Outcome<()> {
    let cookie = Cookie::of(&scope);
    engine().sessions().sign_out(&cookie.token()).await?;
    cookie.forget();
    Ok(())
}

#[server(prefix = "/console", endpoint = "read_invitation", input = Json)]
pub async fn read_invitation(token: Secret) -> Outcome<(Invitation, WaysIn)> {
    let engine = engine();
    Ok((
        engine.users().invitation(&token).await?,
        engine.config().ways_in,
    ))
}

#[server(prefix = "/console", endpoint = "join", input = Json)]
pub async fn join(token: Secret, email: String, password: Secret) -> Outcome<()> {
    Cookie::Console.keep(
        &engine()
            .users()
            .join(&token, &email, password, crate::server::client_address())
            .await?,
    );
    Ok(())
}

/// The name of the application that it opens. None in a frame, where the link is to be used as an embedded one.
#[server(prefix = "/console", endpoint = "read_portal_link", input = Json)]
pub async fn read_portal_link(token: Secret) -> Outcome<Option<String>> {
    if crate::server::is_in_a_frame() {
        return Ok(None);
    }
    Ok(Some(engine().portal().link_opens(&token).await?))
}

#[server(prefix = "/console", endpoint = "enter_portal", input = Json)]
pub async fn enter_portal(token: Secret) -> Outcome<()> {
    let visit = engine().portal().enter(&token).await?;
    Ok(Cookie::Portal.keep_visit(visit).await?)
}

/// Where to go on. That address holds a spare link, for a browser that turns out to refuse the cookie.
#[server(prefix = "/console", endpoint = "enter_frame", input = Json)]
pub async fn enter_frame(token: Secret) -> Outcome<String> {
    let engine = engine();
    let scope = Scope::of_frame(token.expose());
    let cookie = Cookie::of(&scope);
    // The browser that used the link may load it again.
    if engine.portal().authenticate(&cookie.token()).await.is_ok() {
        return Ok(scope.href("endpoints"));
    }
    let (visit, spare) = engine
        .portal()
        .enter_frame(&token, crate::server::is_in_a_frame())
        .await?;
    cookie.keep_visit(visit).await?;
    Cookie::forget_oldest_frames();
    Ok(scope.href(format_args!(
        "endpoints?{}={}",
        crate::server::SPARE_LINK,
        spare.expose()
    )))
}
