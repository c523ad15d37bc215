use super::{Stage, each};
use crate::prelude::*;

on_both_stores!(
    every_list_pages_both_ways,
    a_filter_finds_what_lies_beyond_its_first_window
);

/// The pages from an iterator on, following `next` until one is the last.
async fn walk(stage: &Stage, list: &str, next: &str, mut iterator: String) -> Vec<Value> {
    let mut pages = Vec::new();
    for _ in 0..20 {
        let page = stage.get(&format!("{list}&iterator={iterator}")).await;
        iterator = text(&page[next]);
        pages.push(page);
        if pages[pages.len() - 1]["done"] == true {
            return pages;
        }
    }
    panic!("{list} never ends");
}

async fn every_list_pages_both_ways(kind: Kind) {
    let stage = Stage::new(kind).await;
    let mut made = [const { Vec::new() }; 4];
    let [apps, types, endpoints, messages] = &mut made;
    apps.push(stage.get("/app/acme").await["id"].take());
    for name in ["a", "b", "c", "d", "e"] {
        apps.push(stage.ok("POST /app", json!({ "name": name })).await["id"].take());
        types.push(
            stage
                .ok(
                    "POST /event-type",
                    json!({ "name": name, "description": "" }),
                )
                .await["name"]
                .take(),
        );
        endpoints.insert(0, stage.add_endpoint(name).await.into());
    }
    for name in ["a", "b", "c", "d", "e"] {
        messages.insert(
            0,
            stage.publish(json!({ "eventId": name })).await["id"].take(),
        );
    }
    let attempts = stage.get("/app/acme/attempt/msg/a").await;
    assert!(
        each(&attempts, "timestamp")
            .iter()
            .map(text)
            .rev()
            .is_sorted()
    );
    let newest_first = Vec::from_iter(apps.iter().rev().cloned());
    for (list, field, rows) in [
        ("/app?", "id", &*apps),
        ("/app?order=descending", "id", &newest_first),
        ("/event-type?", "name", types),
        ("/app/acme/endpoint?", "id", endpoints),
        ("/app/acme/msg?", "id", messages),
        ("/app/acme/endpoint/a/msg?", "id", messages),
        ("/app/acme/msg/a/endpoint?", "id", endpoints),
        ("/app/acme/attempt/endpoint/a?", "msgId", messages),
        ("/app/acme/attempt/msg/a?", "id", &each(&attempts, "id")),
    ] {
        let list = format!("{list}&limit=2");
        let rows_of = |pages: &[Value]| Vec::from_iter(pages.iter().map(|page| each(page, field)));
        let forth = walk(&stage, &list, "iterator", String::new()).await;
        assert_eq!(rows_of(&forth), Vec::from_iter(rows.chunks(2)), "{list}");

        let mut back = walk(
            &stage,
            &list,
            "prevIterator",
            text(&forth[2]["prevIterator"]),
        )
        .await;
        back.reverse();
        assert_eq!(rows_of(&back), rows_of(&forth[..2]), "{list}");
        assert_eq!(back[0]["iterator"], forth[0]["iterator"], "{list}");
    }
}

async fn a_filter_finds_what_lies_beyond_its_first_window(kind: Kind) {
    let stage = Stage::new(kind).await;
    stage.add_endpoint("one").await;
    stage
        .server
        .api
        .call("PATCH /policy", json!({ "retry_waits": [0] }))
        .await;
    stage.receiver.answer(404);
    let wanted = stage
        .publish(json!({ "eventType": "rare", "channels": ["eu"] }))
        .await;
    stage
        .ok("PATCH /app/acme/endpoint/one", json!({ "disabled": true }))
        .await;
    stage
        .ours(
            "POST /events/batch",
            json!({ "events": vec![json!({ "type": "a", "data": {} }); 1000] }),
        )
        .await;
    let id = &wanted["id"];

    for (list, field, count) in [
        ("/app/acme/msg?channel=eu", "id", 1),
        ("/app/acme/msg?event_types=x,RARE", "id", 1),
        (
            "/app/acme/endpoint/one/msg?event_types[]=x&event_types[]=rare&status=2",
            "id",
            1,
        ),
        (
            "/app/acme/attempt/endpoint/one?status_code_class=400&limit=1",
            "msgId",
            2,
        ),
        ("/app/acme/attempt/endpoint/one?status=0", "msgId", 0),
    ] {
        let pages = walk(&stage, list, "iterator", String::new()).await;
        assert_eq!(
            Vec::from_iter(pages.iter().flat_map(|page| each(page, field))),
            vec![id.clone(); count],
            "{list}"
        );
    }
    let time = text(&wanted["timestamp"]);
    assert_eq!(
        stage.get(&format!("/app/acme/msg?before={time}")).await["data"],
        json!([])
    );
    assert_eq!(
        each(
            &stage
                .get(&format!("/app/acme/msg?after={time}&limit=9999"))
                .await,
            "id"
        )
        .len(),
        250
    );
}

#[tokio::test]
async fn large_payloads_shorten_a_page_and_none_is_skipped() {
    let stage = Stage::new(Kind::Sqlite).await;
    for _ in 0..10 {
        stage
            .publish(json!({ "payload": { "text": "x".repeat(1_000_000) } }))
            .await;
    }
    let pages = walk(&stage, "/app/acme/msg?", "iterator", String::new()).await;
    assert_eq!(
        Vec::from_iter(pages.iter().map(|page| each(page, "id").len())),
        [8, 2]
    );
    assert_eq!(
        each(
            &stage.get("/app/acme/msg?with_content=false").await,
            "payload"
        ),
        vec![json!({}); 10]
    );
}
