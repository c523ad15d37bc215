//! Sessions over two processes, and the settings of single sign-on. The browser tests have a provider.

use crate::prelude::*;

const OWNER: &str = "owner@example.com";

#[tokio::test]
async fn two_processes_share_their_sessions_and_their_throttle() {
    let site = Site::new(Kind::Postgres).await;
    site.add_user(OWNER, "owner").await;
    let (one, other) = (site.serve().await, site.serve().await);
    let call = async |server: &Server, function: &str, cookie: &str| {
        let request = server
            .api
            .server_function(function, &json!({ "scope": { "App": "default" } }));
        Reply::to(request.header("cookie", cookie)).await.status
    };
    let cookie = one.api.sign_in(OWNER).await;
    assert_eq!(call(&other, "read_visit", &cookie).await, 200);
    assert_eq!(call(&other, "sign_out", &cookie).await, 200);
    assert_eq!(call(&one, "read_visit", &cookie).await, 401);

    let guess = json!({ "email": OWNER, "password": "a wrong guess" });
    let mut statuses = Vec::new();
    for server in [&one, &other].repeat(3) {
        statuses.push(
            Reply::to(server.api.server_function("sign_in", &guess))
                .await
                .status,
        );
    }
    assert_eq!(statuses, [401, 401, 401, 401, 401, 429]);
}

fn registered_with(site: &Site, issuer: &str) -> Site {
    site.with("OIDC_ISSUER", issuer)
        .with("OIDC_CLIENT_ID", "hookpost")
        .with("OIDC_CLIENT_SECRET", "hush")
}

#[tokio::test]
async fn without_passwords_none_opens_anything() {
    let provider = Receiver::start().await;
    let site = Site::new(Kind::Sqlite).await;
    site.add_user(OWNER, "owner").await;
    let before = site.serve().await;
    let cookie = before.api.sign_in(OWNER).await;
    let scope = json!({ "App": "default" });
    let invite = json!({ "scope": scope, "new": { "email": "new@example.com", "role": "viewer" } });
    let link = Reply::to(
        before
            .api
            .server_function("invite", &invite)
            .header("cookie", &cookie),
    )
    .await
    .json();
    let token = text(&link["url"]).rsplit('/').next().unwrap().to_owned();
    before.end(Signal::SIGTERM).await;

    let server = registered_with(&site, &provider.url)
        .with("PASSWORD_SIGN_IN", "False")
        .serve()
        .await;
    let arguments = json!({ "scope": scope, "email": OWNER, "token": token, "password": PASSWORD, "current": PASSWORD });
    for function in ["sign_in", "join", "change_password"] {
        let reply = Reply::to(
            server
                .api
                .server_function(function, &arguments)
                .header("cookie", &cookie),
        )
        .await;
        assert!(
            match function {
                // The session that a password began has ended.
                "change_password" => reply.status == 401,
                _ => reply.status == 403 && reply.text.contains("Use single sign-on"),
            },
            "{function}: {reply:?}"
        );
    }
}

#[tokio::test]
async fn a_provider_that_names_another_issuer_gets_no_browser() {
    let provider = Receiver::start().await;
    let elsewhere = format!("{}elsewhere", provider.url);
    let document = json!({ "issuer": elsewhere, "authorization_endpoint": elsewhere, "token_endpoint": elsewhere, "jwks_uri": elsewhere });
    provider.answer(Answer {
        body: document.to_string().into(),
        ..200.into()
    });
    let server = registered_with(&Site::new(Kind::Sqlite).await, &provider.url)
        .serve()
        .await;
    let reply = Reply::to(
        server
            .api
            .bare("GET /sign-in/oidc?next=//example.com/%0d%0a"),
    )
    .await;
    assert_eq!(reply.header("location"), "/sign-in?failed=untrusted");
    eventually("the log names the setting", async || {
        server.log().contains("not HOOKPOST_OIDC_ISSUER")
    })
    .await;
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_by_its_name() {
    let plain = Site::new(Kind::Sqlite).await;
    let site = registered_with(&plain, &Receiver::start().await.url);
    for (site, words) in [
        (
            plain.with("PASSWORD_SIGN_IN", "false"),
            "HOOKPOST_PASSWORD_SIGN_IN: nobody could sign in",
        ),
        (site.with("OIDC_ISSUER", ""), "HOOKPOST_OIDC_ISSUER: set it"),
        (
            site.with("OIDC_ISSUER", "http://id.example"),
            "HOOKPOST_OIDC_ISSUER: use https",
        ),
        (
            site.with("OIDC_CLIENT_ID", ""),
            "HOOKPOST_OIDC_CLIENT_ID: set it",
        ),
        (
            site.with("OIDC_CLIENT_SECRET_FILE", "hush"),
            "HOOKPOST_OIDC_CLIENT_SECRET_FILE are both set",
        ),
        (
            site.with("OIDC_ROLES", "platform=admin"),
            "HOOKPOST_OIDC_ROLES: \\\"platform=admin\\\" gives no group",
        ),
    ] {
        let complaint = site.complaint(&["serve"]).await;
        assert!(
            complaint.contains(words) && !complaint.contains("hush"),
            "{complaint}"
        );
    }
}
