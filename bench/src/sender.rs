//! A running Hookpost, on a store of its own.

use std::{fs, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use hookpost_testkit::{Kind, Store};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::Subject;

/// In `/proc/PID/stat`, user and system time follow these, in ticks.
const FIELDS_BEFORE_CPU_TIME: usize = 13;
const MILLIS_A_TICK: u64 = 10;

pub struct Sender {
    subject: Subject,
    pub store: Store,
    pub url: String,
    pub client: Client,
    key: String,
    process: Option<Child>,
}

impl Sender {
    pub async fn start(subject: &Subject, settings: &[(&str, &str)]) -> Result<Self> {
        let store = Store::new(subject.kind).await;
        let client = Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(60))
            .build()?;
        let mut sender = Self {
            subject: subject.clone(),
            store,
            url: String::new(),
            client,
            key: String::new(),
            process: None,
        };
        sender.key = sender
            .run(&["keys", "create", "--scope", "admin"], "")
            .await?;
        sender.restart(settings).await?;
        // An endpoint that was switched off would stop being work.
        sender
            .call("PATCH /policy", "default", json!({ "deactivate_after": 0 }))
            .await?;
        Ok(sender)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.subject.binary);
        command
            .env_clear()
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .envs([
                ("HOOKPOST_DATABASE_URL", &*self.store.url),
                ("HOOKPOST_MASTER_KEY", Store::MASTER_KEY),
                ("HOOKPOST_LISTEN", "127.0.0.1:0"),
                ("HOOKPOST_ALLOW_HTTP", "true"),
                ("HOOKPOST_ALLOW_NETWORKS", "127.0.0.1/32"),
            ]);
        command
    }

    pub async fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut child = self.command().args(arguments).spawn()?;
        child
            .stdin
            .take()
            .context("no input")?
            .write_all(input.as_bytes())
            .await?;
        let output = child.wait_with_output().await?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }

    pub async fn restart(&mut self, settings: &[(&str, &str)]) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            process.kill().await?;
        }
        let mut process = self
            .command()
            .arg("serve")
            .env("HOOKPOST_LOG_FORMAT", "json")
            .envs(settings.iter().copied())
            .spawn()?;
        let mut log = BufReader::new(process.stderr.take().context("no log")?).lines();
        let first = log.next_line().await?.unwrap_or_default();
        let started: Value = serde_json::from_str(&first).context(first)?;
        self.url = format!(
            "http://{}",
            started["address"].as_str().context("no address")?
        );
        self.process = Some(process);
        tokio::spawn(async move {
            tokio::io::copy(&mut log.into_inner(), &mut tokio::io::sink()).await
        });
        Ok(())
    }

    /// `route` is a method and a path below `/v1/api`.
    pub fn request(&self, route: &str, application: &str) -> Result<RequestBuilder> {
        let (method, path) = route.split_once(' ').context("no method")?;
        let request = self
            .client
            .request(method.parse()?, format!("{}/v1/api{path}", self.url));
        Ok(request
            .bearer_auth(&self.key)
            .header("hookpost-application", application))
    }

    pub fn svix_request(&self, path: &str) -> RequestBuilder {
        self.client
            .post(format!("{}/api/v1{path}", self.url))
            .bearer_auth(&self.key)
    }

    pub fn metrics(&self) -> RequestBuilder {
        self.client
            .get(format!("{}/metrics", self.url))
            .bearer_auth(&self.key)
    }

    pub async fn call(&self, route: &str, application: &str, body: Value) -> Result<Value> {
        let response = self
            .request(route, application)?
            .body(body.to_string())
            .send()
            .await?
            .error_for_status()?;
        Ok(serde_json::from_slice::<Value>(&response.bytes().await?)?["data"].take())
    }

    pub async fn add_application(&self, name: &str) -> Result<()> {
        self.call(
            "POST /applications",
            name,
            json!({ "name": name, "client_id": name, "trusted": true }),
        )
        .await
        .map(drop)
    }

    pub async fn wait_until_none(&self, rows: &str) -> Result<()> {
        for _ in 0..6000 {
            if self
                .store
                .count(&format!("(SELECT 1 FROM {rows} LIMIT 1) AS found"))
                .await
                == 0
            {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        anyhow::bail!("after ten minutes there are still {rows}")
    }

    fn about_process(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(format!(
            "/proc/{}/{file}",
            self.process
                .as_ref()
                .and_then(Child::id)
                .context("it has ended")?
        ))?)
    }

    fn status(&self, label: &str) -> Result<u64> {
        let status = self.about_process("status")?;
        Ok(status
            .split_whitespace()
            .skip_while(|word| *word != label)
            .nth(1)
            .context("/proc lacks a figure")?
            .parse()?)
    }

    pub fn peak_megabytes(&self) -> Result<u64> {
        Ok(self.status("VmHWM:")? / 1024)
    }

    pub fn threads(&self) -> Result<u64> {
        self.status("Threads:")
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let ticks = self
            .about_process("stat")?
            .split(' ')
            .skip(FIELDS_BEFORE_CPU_TIME)
            .take(2)
            .map(str::parse::<u64>)
            .sum::<Result<u64, _>>()?;
        Ok(Duration::from_millis(ticks * MILLIS_A_TICK))
    }

    pub async fn stored_bytes(&self) -> Result<usize> {
        let size = match self.store.kind {
            Kind::Sqlite => {
                "SELECT CAST(page_count * page_size AS TEXT) FROM pragma_page_count, pragma_page_size"
            }
            Kind::Postgres => {
                "SELECT CAST(sum(pg_total_relation_size(relid)) AS TEXT) FROM pg_stat_user_tables"
            }
        };
        Ok(self.store.sql(size).await[0].parse()?)
    }
}
