//! Clients that send too much, too little or nothing.

use futures_util::future::select_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::prelude::*;

/// Half of the open files that `with_few_places` allows.
const PLACES: usize = 100;
const UNFINISHED_HEAD: &str = "GET /healthz HTTP/1.1\r\nX-Unfinished: ";

async fn with_few_places() -> Server {
    let mut site = Site::new(Kind::Sqlite).await;
    site.wrapper = vec!["prlimit".into(), "--nofile=200:200".into()];
    site.serve().await
}

async fn send(server: &Server, text: &str) -> TcpStream {
    let address = server.api.url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

async fn send_many(server: &Server, count: usize, text: &str) -> Vec<TcpStream> {
    let mut streams = Vec::new();
    for _ in 0..count {
        streams.push(send(server, text).await);
    }
    streams
}

/// None if the server closed the connection without an answer.
async fn status(stream: &mut TcpStream) -> Option<u16> {
    let mut start = [0; "HTTP/1.1 200".len()];
    let read = timeout(PATIENCE, stream.read_exact(&mut start)).await;
    read.unwrap().ok()?;
    let (_, status) = str::from_utf8(&start).unwrap().split_once(' ').unwrap();
    Some(status.parse().unwrap())
}

async fn finish(stream: &mut TcpStream, rest: &str) -> Option<u16> {
    stream.write_all(rest.as_bytes()).await.ok()?;
    status(stream).await
}

async fn health_on_a_new_connection(server: &Server) -> Option<u16> {
    status(&mut send(server, "GET /healthz HTTP/1.1\r\n\r\n").await).await
}

const EVENT: &str = r#"{"type": "order.paid", "data": {}}"#;

fn head_of_a_publish(server: &Server) -> String {
    format!(
        "POST /v1/api/events HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
        server.api.key,
        EVENT.len()
    )
}

/// Returns once the server is waiting for the body.
async fn begin_an_upload(server: &Server) -> TcpStream {
    let head = head_of_a_publish(server).replace("\r\n\r\n", "\r\nExpect: 100-continue\r\n\r\n");
    let mut upload = send(server, &head).await;
    assert_eq!(status(&mut upload).await, Some(100));
    let mut rest = [0; " Continue\r\n\r\n".len()];
    upload.read_exact(&mut rest).await.unwrap();
    upload
}

#[tokio::test]
async fn a_head_may_be_64_kib() {
    let server = Server::start(Kind::Sqlite).await;
    for (size, expected) in [(64 << 10, 200), ((64 << 10) + 1, 431)] {
        let filling = "x".repeat(size - UNFINISHED_HEAD.len() - "\r\n\r\n".len());
        let mut stream = send(&server, &format!("{UNFINISHED_HEAD}{filling}\r\n\r\n")).await;
        assert_eq!(status(&mut stream).await, Some(expected), "{size}");
    }
}

#[tokio::test]
async fn the_oldest_unfinished_heads_make_room_and_an_upload_keeps_its_place() {
    let server = with_few_places().await;
    let mut upload = begin_an_upload(&server).await;
    let mut heads = send_many(&server, 3 * PLACES, UNFINISHED_HEAD).await;

    assert_eq!(health_on_a_new_connection(&server).await, Some(200));
    assert_eq!(finish(&mut heads[0], "x\r\n\r\n").await, None);
    assert_eq!(
        finish(heads.last_mut().unwrap(), "x\r\n\r\n").await,
        Some(200)
    );
    assert_eq!(finish(&mut upload, EVENT).await, Some(202));
}

#[tokio::test]
async fn stalled_uploads_make_room() {
    let server = with_few_places().await;
    let mut uploads = send_many(&server, 3 * PLACES, &head_of_a_publish(&server)).await;

    assert_eq!(health_on_a_new_connection(&server).await, Some(200));
    let mut closed = 0;
    for upload in &mut uploads {
        match finish(upload, EVENT).await {
            None => closed += 1,
            answered => assert_eq!(answered, Some(202)),
        }
    }
    assert_eq!(closed, 2 * PLACES + 1);
}

#[tokio::test]
async fn a_request_that_is_being_worked_on_keeps_its_place() {
    let server = with_few_places().await;
    let receiver = Receiver::start().await;
    receiver.answer(Answer::held(200));
    let api = &server.api;
    api.call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    let (id, _) = api.add_endpoint(json!({ "url": receiver.url })).await;
    let head = format!(
        "POST /v1/api/webhooks/{id}/test HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n",
        api.key
    );
    let mut test = send(&server, &head).await;
    receiver.wait_for(1).await;

    let _idle = send_many(&server, 2 * PLACES, "").await;
    assert_eq!(health_on_a_new_connection(&server).await, Some(200));
    receiver.release();
    assert_eq!(status(&mut test).await, Some(200));
}

#[tokio::test]
async fn strangers_large_bodies_share_a_budget_that_a_sign_in_does_not_need() {
    let server = Server::start(Kind::Sqlite).await;
    server.site.add_user("ada@example.com", "owner").await;
    let filling = "x".repeat(20_000);
    let url = &server.api.url;
    let host = url.trim_start_matches("http://");
    let unfinished = format!(
        "POST /console/sign_in HTTP/1.1\r\nHost: {host}\r\nOrigin: {url}\r\n\
         Content-Length: 200000\r\n\r\n{filling}"
    );
    let is_refused = async || {
        let arguments = json!({ "unknown": filling });
        let call = server.api.server_function("sign_in", &arguments);
        Reply::to(call).await.json()["code"] == "overloaded"
    };

    let mut strangers = send_many(&server, 64, &unfinished).await;
    let answers = strangers.iter_mut().map(|stream| Box::pin(status(stream)));
    assert_eq!(select_all(answers).await.0, Some(503));
    assert!(is_refused().await);
    server.api.sign_in("ada@example.com").await;
    drop(strangers);
    eventually("the budget is back", async || !is_refused().await).await;
}

#[tokio::test]
async fn a_plain_request_id_is_kept_and_any_other_is_replaced() {
    let server = Server::start(Kind::Sqlite).await;
    let id_after = async |given: &str| {
        let request = server
            .api
            .bare("GET /healthz")
            .header("x-request-id", given);
        Reply::to(request).await.header("x-request-id").to_owned()
    };
    assert_eq!(id_after("from-the-proxy-1").await, "from-the-proxy-1");
    for unfit in ["two words", &"x".repeat(65)] {
        let made = id_after(unfit).await;
        assert_eq!(hex::decode(made).unwrap().len(), 8);
    }
}
