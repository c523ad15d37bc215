//! The hosts file and the name servers, asked in the C library's order.

use std::{fs, io, net::IpAddr, path::Path, time::Duration};

use hickory_resolver::{
    Hosts, TokioResolver,
    config::{LookupIpStrategy, NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts},
    net::{NetError, runtime::TokioRuntimeProvider},
    proto::{
        op::Query,
        rr::{Name, RecordType},
    },
    system_conf::parse_resolv_conf,
};

/// What the C library assumes when `resolv.conf` names no server.
const LOCAL_SERVER: &str = "nameserver 127.0.0.1";
/// Bounds the cache, since a customer's name server decides how large an answer is.
const CACHED_ANSWERS: u64 = 2048;
/// A customer who has just corrected a record should not wait for us as well.
const LONGEST_CACHED: Duration = Duration::from_secs(5);
/// Queries over TCP share one connection, and each has a 16-bit id. Hickory's default of 32 would
/// let a few slow names fill it.
const QUERIES_A_CONNECTION: usize = 16_384;

#[derive(PartialEq)]
pub(super) struct Files {
    hosts: String,
    resolv_conf: String,
}

impl Files {
    /// These are small and local, so they are read in place.
    pub fn read(folder: &Path) -> io::Result<Self> {
        use io::ErrorKind::{NotFound, PermissionDenied};
        let read = |name| match fs::read(folder.join(name)) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(String::new()),
            Err(error) => Err(error),
        };
        Ok(Self {
            hosts: read("hosts")?,
            resolv_conf: read("resolv.conf")?,
        })
    }
}

pub(super) struct Sources {
    hosts: Hosts,
    /// One for each name server. Given several, Hickory races them, and a public one could then
    /// deny a name that the private one before it knows.
    servers: Vec<TokioResolver>,
    rounds: usize,
}

impl Sources {
    pub fn new(files: &Files, port: u16) -> io::Result<Self> {
        let mut hosts = Hosts::default();
        hosts.read_hosts_conf(files.hosts.as_bytes())?;
        let (config, options) = parse_resolv_conf(&files.resolv_conf)
            .or_else(|error| {
                tracing::warn!(%error, "resolv.conf is of no use, so this machine is asked for names");
                parse_resolv_conf(LOCAL_SERVER)
            })
            .map_err(to_io)?;
        let (domain, search, servers) = config.into_parts();
        let resolver = |mut server: NameServerConfig| {
            for connection in &mut server.connections {
                connection.port = port;
            }
            let config = ResolverConfig::from_parts(domain.clone(), search.clone(), vec![server]);
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
                .with_options(for_one_server(options.clone()))
                .build()
                .map_err(to_io)
        };
        Ok(Self {
            hosts,
            servers: servers
                .into_iter()
                .map(resolver)
                .collect::<io::Result<_>>()?,
            rounds: options.attempts.max(1),
        })
    }

    pub async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        // A URL's host is ASCII already, and Hickory's other parsers refuse an underscore.
        let name = Name::from_ascii(name).map_err(io::Error::other)?;
        let listed = self.listed(&name);
        if !listed.is_empty() {
            return Ok(listed);
        }
        let mut failure = NetError::NoConnections;
        for server in (0..self.rounds).flat_map(|_| &self.servers) {
            match server.lookup_ip(name.clone()).await {
                Ok(found) => return Ok(found.iter().collect()),
                Err(error) if error.is_no_records_found() => return Err(to_io(error)),
                Err(error) => failure = error,
            }
        }
        Err(to_io(failure))
    }

    /// Hickory itself would still ask a server for the family that the file lacks.
    fn listed(&self, name: &Name) -> Vec<IpAddr> {
        let mut addresses = Vec::new();
        for family in [RecordType::A, RecordType::AAAA] {
            let query = Query::query(name.clone(), family);
            if let Some(found) = self.hosts.lookup_static_host(&query) {
                let records = found.answers().iter();
                addresses.extend(records.filter_map(|record| record.data.ip_addr()));
            }
        }
        addresses
    }
}

fn for_one_server(mut options: ResolverOpts) -> ResolverOpts {
    // It counts repeats, and `Sources` makes those.
    options.attempts = 0;
    options.use_hosts_file = ResolveHosts::Never;
    options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    options.cache_size = CACHED_ANSWERS;
    options.positive_max_ttl = Some(LONGEST_CACHED);
    options.negative_max_ttl = Some(LONGEST_CACHED);
    options.max_active_requests = QUERIES_A_CONNECTION;
    options
}

/// Keeps the system's code, which tells running out of files from a name that is not found.
fn to_io(error: NetError) -> io::Error {
    if let NetError::Io(cause) = &error
        && let Some(code) = cause.raw_os_error()
    {
        return io::Error::from_raw_os_error(code);
    }
    io::Error::other(error)
}
