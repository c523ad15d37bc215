use std::{
    process::Stdio,
    sync::{Arc, Mutex},
};

use nix::{sys::signal::kill, unistd::Pid};
use reqwest::{Client, RequestBuilder, header::HeaderMap, redirect};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::prelude::*;

pub const PASSWORD: &str = "correct horse battery";
pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

/// A store, and the settings that every command on it gets.
#[derive(Clone)]
pub struct Site {
    pub store: Arc<Store>,
    settings: Vec<(String, String)>,
    /// An option of `prlimit`, under which the binary then starts.
    pub limit: Option<&'static str>,
}

pub struct Ran {
    pub succeeded: bool,
    pub out: String,
    pub errors: String,
}

impl Site {
    pub async fn new(kind: Kind) -> Self {
        let store = Arc::new(Store::new(kind).await);
        Self {
            store: store.clone(),
            settings: Vec::new(),
            limit: None,
        }
        .with("DATABASE_URL", &store.url)
        .with("MASTER_KEY", Store::MASTER_KEY)
        .with("LISTEN", "127.0.0.1:0")
        .with("LOG_FORMAT", "json")
        .with("ALLOW_HTTP", "true")
        .with("ALLOW_NETWORKS", "127.0.0.1/32")
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut site = self.clone();
        site.settings
            .push((format!("HOOKPOST_{name}"), value.into()));
        site
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let binary = env!("CARGO_BIN_EXE_hookpost");
        let mut command = Command::new(self.limit.map_or(binary, |_| "prlimit"));
        command.args(self.limit.iter().flat_map(|limit| [limit, binary]));
        command
            .args(arguments)
            .env_clear()
            .envs(self.settings.clone())
            .current_dir(self.store.folder());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input).await;
        let output = tokio::time::timeout(PATIENCE, child.wait_with_output())
            .await
            .unwrap()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().trim_end().to_owned();
        Ran {
            succeeded: output.status.success(),
            out: text(output.stdout),
            errors: text(output.stderr),
        }
    }

    /// The output of a command that must succeed.
    pub async fn output(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments, PASSWORD.as_bytes()).await;
        assert!(ran.succeeded, "{arguments:?}: {}", ran.errors);
        ran.out
    }

    /// The complaint of a command that must fail.
    pub async fn complaint(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments, b"").await;
        assert!(!ran.succeeded, "{arguments:?} succeeded");
        ran.errors
    }

    pub async fn add_user(&self, email: &str, role: &str) -> String {
        self.output(&[
            "users",
            "create",
            "--email",
            email,
            "--role",
            role,
            "--password-stdin",
        ])
        .await
    }

    pub async fn serve(&self) -> Server {
        self.serve_with(&[]).await
    }

    pub async fn serve_with(&self, flags: &[&str]) -> Server {
        let key = self.output(&["keys", "create", "--scope", "admin"]).await;
        self.serve_with_key(key, flags).await
    }

    /// Runs no other command on the store first.
    pub async fn serve_with_key(&self, key: String, flags: &[&str]) -> Server {
        let mut process = self.command(&["serve"]).args(flags).spawn().unwrap();
        let (mut lines, mut log) = (
            BufReader::new(process.stderr.take().unwrap()).lines(),
            String::new(),
        );
        let url = loop {
            let line = lines
                .next_line()
                .await
                .unwrap()
                .unwrap_or_else(|| panic!("serve ended: {log}"));
            log.extend([&line, "\n"]);
            if let Some(address) =
                serde_json::from_str::<Value>(&line).unwrap_or_default()["address"].as_str()
            {
                break format!("http://{address}");
            }
        };
        let log = Arc::new(Mutex::new(log));
        let writer = log.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                writer.lock().unwrap().extend([&line, "\n"]);
            }
        });
        let client = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(PATIENCE)
            .build()
            .unwrap();
        Server {
            site: self.with("URL", &url).with("API_KEY", &key),
            api: Api { url, key, client },
            process,
            log,
        }
    }
}

pub struct Server {
    /// Its commands reach this server.
    pub site: Site,
    pub api: Api,
    process: Child,
    log: Arc<Mutex<String>>,
}

impl Server {
    pub async fn start(kind: Kind) -> Self {
        Site::new(kind).await.serve().await
    }

    pub fn pid(&self) -> i32 {
        self.process.id().unwrap() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }

    /// After SIGTERM it must exit with 0.
    pub async fn end(mut self, signal: Signal) {
        self.signal(signal);
        let status = self.process.wait().await.unwrap();
        assert_eq!(
            status.success(),
            signal == Signal::SIGTERM,
            "{}",
            self.log()
        );
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub async fn wait_until_nothing_is_owed(&self) {
        eventually("nothing is owed", async || {
            self.site
                .store
                .count("deliveries WHERE due_at IS NOT NULL")
                .await
                == 0
        })
        .await;
    }
}

/// A client with an admin key.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    pub client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::unless_broken(request).await.unwrap()
    }

    pub async fn unless_broken(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await?,
        })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// As a browser would send it back.
    pub fn cookie(&self) -> String {
        assert_eq!(self.status, 200, "{}", self.text);
        self.header("set-cookie").split(';').next().unwrap().into()
    }
}

pub fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
        .into()
}

impl Api {
    /// `route` is a method and a path, as in `GET /healthz`. No credentials are sent.
    pub fn bare(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    /// The path is below `/v1/api`.
    pub fn request(&self, route: &str) -> RequestBuilder {
        self.bare(&route.replacen(' ', " /v1/api", 1))
            .bearer_auth(&self.key)
    }

    /// The `data` of an answer that must be a success.
    pub async fn call_in(&self, application: &str, route: &str, body: Value) -> Value {
        let reply = Reply::to(
            self.request(route)
                .header("hookpost-application", application)
                .body(body.to_string()),
        )
        .await;
        assert!(reply.status < 300, "{route}: {}", reply.text);
        reply.json()["data"].take()
    }

    pub async fn call(&self, route: &str, body: Value) -> Value {
        self.call_in("default", route, body).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), json!({})).await
    }

    /// Its id and its secret.
    pub async fn add_endpoint(&self, fields: Value) -> (String, String) {
        let made = self.call("POST /webhooks", fields).await;
        (text(&made["webhook"]["id"]), text(&made["secret"]))
    }

    pub async fn publish(&self, count: usize) -> Vec<String> {
        let events = vec![json!({ "type": "order.paid", "data": {} }); count];
        let stored = self
            .call("POST /events/batch", json!({ "events": events }))
            .await;
        stored
            .as_array()
            .unwrap()
            .iter()
            .map(|event| text(&event["id"]))
            .collect()
    }

    pub async fn try_to_publish(&self) -> reqwest::Result<Reply> {
        Reply::unless_broken(
            self.request("POST /events")
                .body(r#"{"type": "order.paid", "data": {}}"#),
        )
        .await
    }

    /// Publishes one event a request, from several tasks, until each has sent its share or is refused.
    /// Gives the ids that were acknowledged.
    pub async fn flood(&self, publishers: usize, each: usize) -> Vec<String> {
        let publisher = async || {
            let mut acknowledged = Vec::new();
            while acknowledged.len() < each
                && let Ok(reply @ Reply { status: 202, .. }) = self.try_to_publish().await
            {
                acknowledged.push(text(&reply.json()["data"]["id"]));
            }
            acknowledged
        };
        futures_util::future::join_all((0..publishers).map(|_| publisher()))
            .await
            .concat()
    }

    pub fn server_function(&self, name: &str, arguments: &Value) -> RequestBuilder {
        self.bare(&format!("POST /console/{name}"))
            .header("origin", &self.url)
            .body(arguments.to_string())
    }

    pub async fn sign_in(&self, email: &str) -> String {
        Reply::to(self.server_function("sign_in", &json!({ "email": email, "password": PASSWORD })))
            .await
            .cookie()
    }

    pub async fn portal_token(&self, application: &str, read_only: bool) -> String {
        let link = self
            .call(
                &format!("POST /applications/{application}/portal-links"),
                json!({ "read_only": read_only }),
            )
            .await;
        text(&link["url"]).rsplit('/').next().unwrap().into()
    }

    pub async fn enter_portal(&self, application: &str, read_only: bool) -> String {
        let token = self.portal_token(application, read_only).await;
        Reply::to(self.server_function("enter_portal", &json!({ "token": token })))
            .await
            .cookie()
    }
}
