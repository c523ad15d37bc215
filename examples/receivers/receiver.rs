//! WEBHOOK_SECRET=whsec_… cargo run --example receiver

mod verify;

use std::{env, error::Error, fs, io::Write};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode},
};

/// Keeps each event once, for a worker to take from there. In your product this is a table with a unique id.
fn store(body: &[u8]) -> Result<(), Box<dyn Error>> {
    // The id in the body is signed; the one in the header is not.
    let event: serde_json::Value = serde_json::from_slice(body)?;
    let id = event["id"].as_str().ok_or("the event has no id")?;
    let path = format!("inbox/{id}.json");
    if !fs::exists(&path)? {
        let mut file = fs::File::create("inbox/partial")?;
        file.write_all(body)?;
        file.sync_all()?;
        fs::rename("inbox/partial", path)?;
        println!("stored {id}");
    }
    Ok(())
}

// One thread, so that requests take turns with the inbox.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let secret =
        env::var("WEBHOOK_SECRET").map_err(|_| "set WEBHOOK_SECRET to the endpoint's secret")?;
    fs::create_dir_all("inbox")?;
    let receive = async move |headers: HeaderMap, body: Bytes| {
        verify::verify(&secret, &headers, &body).ok_or(StatusCode::BAD_REQUEST)?;
        store(&body)
            .inspect_err(|error| eprintln!("{error}"))
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    let port = env::var("PORT").map_or(Ok(4000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, Router::new().fallback(receive)).await?)
}
