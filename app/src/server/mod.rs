use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};
#[derive(Clone)]
pub struct Host {
    pub engine: hookpost_engine::Engine,
    pub sample: Option<SampleReceiver>,
}
#[derive(Clone)]
pub struct ClientAddress(pub IpAddr);
#[derive(Clone)]
pub struct SampleReceiver {
    pub url: String,
    down: Arc<AtomicBool>,
}
impl SampleReceiver {
    pub fn at(url: String) -> Self {
        Self { url, down: Arc::default() }
    }
    pub fn is_down(&self) -> bool {
        self.down.load(Relaxed)
    }
}
