use std::{fs, os::unix::fs::MetadataExt, process::Stdio};

use tempfile::NamedTempFile;
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};
use url::Url;

use crate::{eventually, reserved_address};

/// PgBouncer.
pub struct Pooler {
    /// The database's URL, by way of the pooler.
    pub url: String,
    _process: Child,
    _settings: NamedTempFile,
}

impl Pooler {
    /// `mode` is `session` or `transaction`.
    pub async fn before(database_url: &str, mode: &str) -> Self {
        let (_reserved, address) = reserved_address();

        let mut url = Url::parse(database_url).unwrap();
        let settings = NamedTempFile::new().unwrap();
        let text = format!(
            "[databases]\n* = host=127.0.0.1 port={} user={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = {mode}\n",
            url.port().unwrap(),
            url.username(),
            address.port(),
        );
        fs::write(&settings, text).unwrap();

        let mut command = Command::new("pgbouncer");
        // It refuses to run as root.
        if fs::metadata(&settings).unwrap().uid() == 0 {
            command.args(["--user", "nobody"]);
        }
        let process = command
            .arg(settings.path())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("`scripts/test-tools` installs PgBouncer");
        let is_listening = async || TcpStream::connect(address).await.is_ok();
        eventually("PgBouncer listens", is_listening).await;

        url.set_port(Some(address.port())).unwrap();
        Self {
            url: url.into(),
            _process: process,
            _settings: settings,
        }
    }
}
