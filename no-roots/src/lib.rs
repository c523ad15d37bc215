//! sqlx trusts a list of public roots beside a URL's `sslrootcert`, where libpq trusts that alone.
//! It has no setting for this, so the workspace gives it an empty list. Without `sslrootcert`, the
//! engine hands it the system's roots.

pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
