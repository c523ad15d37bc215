use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};
use rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer},
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
};
use tokio::{io::copy_bidirectional, net::TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::loopback;

#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Expired,
    WrongName,
}

/// A private certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn named(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn root(&self) -> CertificateDer<'static> {
        self.0.der().clone()
    }

    /// A client's certificate and its key, in PEM.
    pub fn issue(&self, name: &str) -> (String, String) {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        self.sign(&params)
    }

    /// The same for a server.
    pub fn issue_to_host(&self, host: &str) -> (String, String) {
        self.sign(&CertificateParams::new([host.into()]).unwrap())
    }

    fn sign(&self, params: &CertificateParams) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        (
            params.signed_by(&key, &self.0).unwrap().pem(),
            key.serialize_pem(),
        )
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor_for(WebPkiClientVerifier::no_client_auth(), None)
    }

    /// Puts TLS in front of a loopback port, and gives the `https` URL. The certificate also names `one.test`.
    pub async fn front(&self, plain_port: u16, flaw: Option<Flaw>) -> String {
        self.front_for(WebPkiClientVerifier::no_client_auth(), plain_port, flaw)
            .await
    }

    /// The same, for none but the clients that it has issued.
    pub async fn front_for_own_clients(&self, plain_port: u16) -> String {
        let mut roots = RootCertStore::empty();
        roots.add(self.root()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(
            roots.into(),
            aws_lc_rs::default_provider().into(),
        );
        self.front_for(clients.build().unwrap(), plain_port, None)
            .await
    }

    fn acceptor_for(
        &self,
        clients: Arc<dyn ClientCertVerifier>,
        flaw: Option<Flaw>,
    ) -> TlsAcceptor {
        let names = if flaw == Some(Flaw::WrongName) {
            ["other.test"; 2]
        } else {
            ["127.0.0.1", "one.test"]
        };
        let mut params = CertificateParams::new(names.map(String::from)).unwrap();
        let key = KeyPair::generate().unwrap();
        if flaw == Some(Flaw::Expired) {
            params.not_after = date_time_ymd(2020, 1, 1);
        }
        let chain = vec![params.signed_by(&key, &self.0).unwrap().der().clone()];
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(chain, PrivateKeyDer::from(key));
        TlsAcceptor::from(Arc::new(config.unwrap()))
    }

    async fn front_for(
        &self,
        clients: Arc<dyn ClientCertVerifier>,
        plain_port: u16,
        flaw: Option<Flaw>,
    ) -> String {
        let acceptor = self.acceptor_for(clients, flaw);
        let (listener, port) = loopback().await;
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                _ = stream.set_nodelay(true);
                let handshake = acceptor.accept(stream);
                tokio::spawn(async move {
                    let mut secure = handshake.await?;
                    let mut plain = TcpStream::connect(("127.0.0.1", plain_port)).await?;
                    plain.set_nodelay(true)?;
                    copy_bidirectional(&mut secure, &mut plain).await
                });
            }
        });
        format!("https://127.0.0.1:{port}/")
    }
}
