use std::process::Stdio;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

/// `openssl s_server`, for the TLS that rustls cannot be made to speak.
pub struct OpensslServer {
    pub url: String,
    pub certificate: CertificateDer<'static>,
    pub pem: String,
    _process: Child,
    _folder: TempDir,
}

impl OpensslServer {
    /// It presents a self-signed certificate. Both commands take further options, split at spaces.
    pub async fn start(req_options: &str, server_options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let openssl = |arguments: String| {
            let mut command = Command::new("openssl");
            command
                .args(arguments.split_whitespace())
                .current_dir(&folder)
                .kill_on_drop(true);
            command
        };
        let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem \
            -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1";
        let made = openssl(format!("{request} {req_options}"))
            .output()
            .await
            .unwrap();
        assert!(made.status.success(), "{made:?}");

        let serve = "s_server -www -accept 127.0.0.1:0 -cert certificate.pem -key key.pem";
        let mut process = openssl(format!("{serve} {server_options}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let url = loop {
            let line = lines.next_line().await.unwrap().unwrap();
            if let Some(address) = line.strip_prefix("ACCEPT ") {
                break format!("https://{address}/");
            }
        };
        let certificate =
            CertificateDer::from_pem_file(folder.path().join("certificate.pem")).unwrap();
        Self {
            url,
            certificate,
            pem: std::fs::read_to_string(folder.path().join("certificate.pem")).unwrap(),
            _process: process,
            _folder: folder,
        }
    }
}
