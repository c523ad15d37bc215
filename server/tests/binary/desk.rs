//! Running the examples of a page of the docs in a shell.

use std::{collections::HashMap, path::Path, process::Stdio};

use tokio::process::Command;

use crate::prelude::*;

/// What somebody who follows the page has set up.
pub struct Desk {
    page: &'static str,
    pub server: Server,
    pub receiver: Receiver,
    pub variables: HashMap<&'static str, String>,
}

impl Desk {
    pub async fn at(page: &'static str) -> Self {
        let server = Server::start(Kind::Sqlite).await;
        let receiver = Receiver::start().await;
        let folder = Path::new(env!("CARGO_BIN_EXE_hookpost")).parent().unwrap();
        let variables = HashMap::from([
            (
                "PATH",
                format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
            ),
            ("API", format!("{}/v1/api", server.api.url)),
            ("ADMIN", server.api.key.clone()),
            ("HOOKPOST_URL", server.api.url.clone()),
            ("HOOKPOST_API_KEY", server.api.key.clone()),
            ("RECEIVER", receiver.url.clone()),
        ]);
        Self {
            page,
            server,
            receiver,
            variables,
        }
    }

    /// The code blocks between this heading and the next. A test that does not expect them all fails.
    pub fn blocks<const COUNT: usize>(&self, heading: &str) -> [&'static str; COUNT] {
        let (_, rest) = self.page.split_once(&format!("# {heading}\n")).unwrap();
        let section = rest.split("\n#").next().unwrap();
        let fenced = section.split("```").skip(1).step_by(2);
        let code = fenced.map(|block| block.split_once('\n').unwrap().1.trim_end());
        Vec::from_iter(code).try_into().unwrap()
    }

    pub fn shell(&self, script: &str) -> Command {
        let folder = self.server.site.store.folder();
        let mut shell = Command::new("sh");
        shell.args(["-euc", script]).current_dir(folder);
        shell.env_clear().envs(&self.variables).env("HOME", folder);
        shell
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        shell
    }

    /// What it prints, after the block under the page's title.
    pub async fn output(&self, example: &str) -> String {
        let [preamble] = self.blocks(&self.page.lines().next().unwrap()[2..]);
        let ran = self
            .shell(&format!("{preamble}\n{example}"))
            .output()
            .await
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    /// The answers to its requests, none of which may be refused.
    pub async fn run(&self, example: &str) -> Vec<Value> {
        let output = self.output(example).await;
        let answers = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
        let answers = Vec::from_iter(answers.map(Result::unwrap));
        assert!(
            answers.iter().all(|answer| answer.get("data").is_some()),
            "{answers:?}"
        );
        answers
    }

    /// The only request, once nothing more is on its way.
    pub async fn arrival(&self) -> Received {
        self.server.wait_until_nothing_is_owed().await;
        let [request] = self.receiver.requests().try_into().unwrap();
        request
    }
}
