//! Running the binary.

use std::{
    process::Stdio,
    sync::{Arc, Mutex},
};

use nix::{sys::signal::kill, unistd::Pid};
use reqwest::{Client, redirect};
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
    /// A command, such as `prlimit` with its options, that starts the binary.
    pub wrapper: Vec<String>,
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
            wrapper: Vec::new(),
        }
        .with("DATABASE_URL", &store.url)
        .with("MASTER_KEY", Store::MASTER_KEY)
        .with("LISTEN", "127.0.0.1:0")
        .with("LOG_FORMAT", "json")
        .with("SHUTDOWN_DELAY", "0s")
        .with("ALLOW_HTTP", "true")
        .with("ALLOW_NETWORKS", "127.0.0.1/32")
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.with_variable(&format!("HOOKPOST_{name}"), value)
    }

    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut site = self.clone();
        site.settings.push((name.into(), value.into()));
        site
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self
            .wrapper
            .iter()
            .map(String::as_str)
            .chain([env!("CARGO_BIN_EXE_hookpost")]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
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
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let mut log = String::new();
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

    pub async fn ended(&mut self) -> std::process::ExitStatus {
        self.process.wait().await.unwrap()
    }

    /// After SIGTERM it must exit with 0.
    pub async fn end(mut self, signal: Signal) {
        self.signal(signal);
        let status = self.ended().await;
        assert_eq!(
            status.success(),
            signal == Signal::SIGTERM,
            "{status}: {}",
            self.log()
        );
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub async fn wait_until_nothing_is_owed(&self) {
        eventually("nothing is owed", async || {
            let owed = "queue JOIN lanes USING (endpoint_id) WHERE off_reason IS NULL OR leased_at IS NOT NULL";
self.site.store.count(owed).await == 0
        })
        .await;
    }
}
