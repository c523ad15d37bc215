use std::{collections::HashSet, fs, net::Ipv4Addr};

use hickory_resolver::proto::{
    op::{Message, ResponseCode},
    rr::{RData, Record, RecordType},
};
use hookpost_testkit::PATIENCE;
use tempfile::TempDir;
use tokio::{net::UdpSocket, sync::watch, task::JoinSet, time::timeout};

use super::*;

const KNOWN: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 7);

/// A name server on loopback, and a look-up that asks no other.
struct Scene {
    lookup: Arc<SystemLookup>,
    folder: TempDir,
    asked: watch::Receiver<HashSet<String>>,
}

impl Scene {
    async fn new(more_conf: &str) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let conf = format!("nameserver 127.0.0.1\n{more_conf}\n");
        fs::write(folder.path().join("resolv.conf"), conf).unwrap();
        let lookup = Arc::new(SystemLookup {
            folder: folder.path().into(),
            port: socket.local_addr().unwrap().port(),
            reread_after: Duration::ZERO,
            ..SystemLookup::default()
        });
        let (note, asked) = watch::channel(HashSet::new());
        tokio::spawn(serve_names(socket, note));
        Self {
            lookup,
            folder,
            asked,
        }
    }

    async fn find(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        timeout(PATIENCE, self.lookup.addresses(name))
            .await
            .unwrap()
    }
}

/// It knows the names under `known.test`, and never answers for those under `slow.test`.
async fn serve_names(socket: UdpSocket, asked: watch::Sender<HashSet<String>>) {
    let mut buffer = [0; 4096];
    loop {
        let (length, client) = socket.recv_from(&mut buffer).await.unwrap();
        let request = Message::from_vec(&buffer[..length]).unwrap();
        let query = request.queries[0].clone();
        let name = query.name().to_ascii();
        asked.send_if_modified(|asked| asked.insert(name.clone()));
        if name.ends_with("slow.test.") {
            continue;
        }
        let mut response = Message::response(request.metadata.id, request.metadata.op_code);
        if !name.ends_with("known.test.") {
            response.metadata.response_code = ResponseCode::NXDomain;
        } else if query.query_type() == RecordType::A {
            let address = RData::A(KNOWN.into());
            response.add_answer(Record::from_rdata(query.name().clone(), 60, address));
        }
        response.add_query(query);
        socket
            .send_to(&response.to_vec().unwrap(), client)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn names_are_found_by_the_server_and_search_list_of_resolv_conf() {
    let scene = Scene::new("search known.test").await;
    for name in [
        "a.known.test",
        "a.known.test.",
        "my_shop.known.test",
        "short",
    ] {
        assert_eq!(scene.find(name).await.unwrap(), [KNOWN], "{name}");
    }
    assert!(scene.find("missing.test.").await.is_err());
}

#[tokio::test]
async fn the_hosts_file_comes_first_and_is_read_again() {
    let scene = Scene::new("").await;
    for address in [Ipv4Addr::new(127, 0, 0, 8), Ipv4Addr::new(127, 0, 0, 9)] {
        let line = format!("{address} A.known.test\n");
        fs::write(scene.folder.path().join("hosts"), line).unwrap();
        assert_eq!(scene.find("a.known.test").await.unwrap(), [address]);
    }
    assert!(scene.asked.borrow().is_empty());
}

#[tokio::test]
async fn a_server_that_stays_silent_is_given_up() {
    let scene = Scene::new("search slow.test\noptions timeout:1 attempts:1").await;
    assert!(scene.find("a.slow.test.").await.is_err());
    assert!(scene.asked.borrow().contains("a.slow.test."));
}

#[test]
fn slow_names_hold_no_thread_and_no_other_name_up() {
    /// More than Hickory's limits on queries at once, and few enough for 1,024 open files.
    const SLOW_NAMES: usize = 64;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(1)
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut scene = Scene::new("options timeout:600").await;
        let mut slow = JoinSet::new();
        for number in 0..SLOW_NAMES {
            let lookup = scene.lookup.clone();
            slow.spawn(async move { lookup.addresses(&format!("{number}.slow.test")).await });
        }
        let all_asked = scene.asked.wait_for(|asked| asked.len() == SLOW_NAMES);
        timeout(PATIENCE, all_asked).await.unwrap().unwrap();

        assert_eq!(scene.find("a.known.test").await.unwrap(), [KNOWN]);
        assert!(slow.try_join_next().is_none());
    });
}
