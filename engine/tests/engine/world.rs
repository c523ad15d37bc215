use hookpost_engine::Credentials;
use std::{net::IpAddr, sync::Arc};

use hookpost_engine::{
    Caller, Can, Clock, Config, Engine, ManualClock, Permit, Readable, Workers, can,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::prelude::*;

pub const MILLISECOND: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);

pub const HERE: IpAddr = IpAddr::V4(std::net::Ipv4Addr::LOCALHOST);

pub fn credentials(email: &str, password: &str) -> Credentials {
    Credentials {
        email: email.into(),
        password: password.into(),
        code: Secret::default(),
    }
}

pub fn to_role(role: Role) -> UserChange {
    UserChange {
        role: Some(role),
        ..UserChange::default()
    }
}

/// A request, written as the API takes it.
pub fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

/// A running engine that may reach loopback, and a receiver. Everything acts on the `default` application.
pub struct World {
    pub engine: Engine,
    pub workers: Option<Workers>,
    pub store: Arc<Store>,
    pub receiver: Receiver,
    pub clock: ManualClock,
    configure: Arc<dyn Fn(&mut Config)>,
}

impl World {
    pub async fn new(kind: Kind) -> Self {
        Self::configured(kind, |_| {}).await
    }

    pub async fn configured(kind: Kind, configure: impl Fn(&mut Config) + 'static) -> Self {
        Self::on(
            Store::new(kind).await,
            "2026-01-05T09:00:00Z".parse().unwrap(),
            configure,
        )
        .await
    }

    pub async fn on(
        store: Store,
        now: Timestamp,
        configure: impl Fn(&mut Config) + 'static,
    ) -> Self {
        let clock = ManualClock::starting_at(now);
        let engine = Self::open(&store, &clock, &configure).await.unwrap();
        let (workers, receiver) = (Some(engine.start()), Receiver::start().await);
        Self {
            engine,
            workers,
            store: store.into(),
            receiver,
            clock,
            configure: Arc::new(configure),
        }
    }

    pub async fn open(
        store: &Store,
        clock: &ManualClock,
        configure: &dyn Fn(&mut Config),
    ) -> Result<Engine, hookpost_engine::StoreError> {
        let mut config = Config::new(store.folder().into());
        config.database = store.url.parse().unwrap();
        config.master_key = Store::MASTER_KEY.parse().ok();
        config.clock = Clock::Manual(clock.clone());
        config.may_upgrade = true;
        config.egress.allowances.http = true;
        config.egress.allowances.networks = vec!["127.0.0.0/8".parse().unwrap()];
        configure(&mut config);
        Engine::open(config).await
    }

    /// Another process on the same store, with the same clock and receiver.
    pub async fn twin(&self) -> Self {
        let engine = Self::open(&self.store, &self.clock, &*self.configure)
            .await
            .unwrap();
        let (store, receiver, clock) = (
            self.store.clone(),
            self.receiver.clone(),
            self.clock.clone(),
        );
        Self {
            workers: Some(engine.start()),
            engine,
            store,
            receiver,
            clock,
            configure: self.configure.clone(),
        }
    }

    pub async fn stop(&mut self) {
        self.workers.take().unwrap().finish().await.unwrap();
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        *self = self.twin().await;
    }

    /// Whatever is in flight is never recorded.
    pub async fn crash_and_restart(&mut self) {
        self.workers = None;
        *self = self.twin().await;
    }

    pub async fn settle(&self) {
        tokio::time::timeout(PATIENCE, self.engine.run_until_idle())
            .await
            .unwrap()
            .unwrap();
    }

    pub async fn advance(&self, by: Duration) {
        self.clock.advance(by);
        self.settle().await;
    }

    pub async fn can<P: Permit>(&self) -> Can<P> {
        self.can_in("default").await
    }

    pub async fn reading(&self) -> Readable {
        self.reading_in("default").await
    }

    pub async fn reading_in(&self, application: &str) -> Readable {
        self.can_in::<can::Read>(application).await.into()
    }

    pub async fn can_in<P: Permit>(&self, application: &str) -> Can<P> {
        self.engine
            .permit(&Caller::command(), Some(application))
            .await
            .unwrap()
    }

    pub async fn set_policy(&self, fields: Value) {
        self.engine
            .policy()
            .change(&self.can().await, &from(fields))
            .await
            .unwrap();
    }

    pub async fn change_application(&self, name: &str, fields: Value) {
        self.engine
            .applications()
            .change(&self.can().await, name, from(fields))
            .await
            .unwrap();
        self.settle().await;
    }

    pub async fn set_limits(&self, limits: Value) {
        self.change_application("default", json!({ "limits": limits }))
            .await;
    }

    /// The holder of a new key.
    pub async fn key_holder(&self, scope: &str, application: &str) -> Caller {
        let new = from(json!({ "name": scope, "scope": scope, "application": application }));
        let made = self
            .engine
            .keys()
            .create(&self.can().await, new)
            .await
            .unwrap();
        self.engine.keys().authenticate(&made.secret).await.unwrap()
    }

    /// This month's events, deliveries and attempts.
    pub async fn used(&self) -> [i64; 3] {
        let used = self
            .engine
            .usage()
            .against_limits(&self.can().await)
            .await
            .unwrap()
            .this_month;
        [used.events, used.deliveries, used.attempts]
    }

    /// The entries that fit the filter, newest first.
    pub async fn audited(&self, filter: Value) -> Vec<AuditEntry> {
        self.engine
            .audit()
            .list(&self.can().await, &from(filter), &Paging::first(250))
            .await
            .unwrap()
            .data
    }

    /// Its URL is the receiver's, unless the fields name another.
    pub async fn add_endpoint_with(&self, mut fields: Value) -> EndpointWithSecret {
        fields
            .as_object_mut()
            .unwrap()
            .entry("url")
            .or_insert(json!(self.receiver.url));
        self.engine
            .endpoints()
            .create(&self.can().await, from(fields))
            .await
            .unwrap()
    }

    pub async fn add_endpoint(&self) -> EndpointId {
        self.add_endpoint_with(json!({})).await.webhook.id
    }

    /// A trusted application with one endpoint at this URL.
    pub async fn add_customer(&self, name: &str, url: &str) -> EndpointId {
        let new = from(json!({ "name": name, "client_id": name, "trusted": true }));
        self.engine
            .applications()
            .create(&self.can().await, new)
            .await
            .unwrap();
        let new = from(json!({ "url": url }));
        let made = self
            .engine
            .endpoints()
            .create(&self.can_in(name).await, new)
            .await;
        made.unwrap().webhook.id
    }

    /// Returns as soon as it is stored.
    pub async fn try_to_publish(&self, application: &str, event: Value) -> Result<Event> {
        let publisher = self.can_in::<can::Publish>(application).await.into();
        self.engine.events().publish(&publisher, from(event)).await
    }

    /// Publishes one event, lets it be attempted, and gives its deliveries, the oldest endpoint's first.
    pub async fn publish_event(&self, event: Value) -> Vec<Delivery> {
        let id = self.try_to_publish("default", event).await.unwrap().id;
        self.settle().await;
        self.engine
            .events()
            .get(&self.reading().await, id)
            .await
            .unwrap()
            .deliveries
    }

    pub async fn refusal_of_change(&self, id: EndpointId, fields: Value) -> Problem {
        self.engine
            .endpoints()
            .change(&self.can().await, id, from(fields))
            .await
            .unwrap_err()
    }

    pub async fn endpoint(&self, id: EndpointId) -> Endpoint {
        self.engine
            .endpoints()
            .get(&self.reading().await, id)
            .await
            .unwrap()
    }

    pub async fn change(&self, id: EndpointId, fields: Value) {
        self.engine
            .endpoints()
            .change(&self.can().await, id, from(fields))
            .await
            .unwrap();
    }

    pub async fn switch(&self, id: EndpointId, active: bool) {
        self.change(id, json!({ "active": active })).await;
        self.settle().await;
    }

    /// Returns as soon as they are stored. Wait for their requests before moving the clock: to the engine, a jump
    /// between a claim and its request is a pause, after which it sends nothing.
    pub async fn store_events(&self, events: Vec<NewEvent>) -> Vec<Event> {
        self.engine
            .events()
            .publish_batch(
                &self.can::<can::Publish>().await.into(),
                NewEvents { events },
            )
            .await
            .unwrap()
    }

    pub async fn store_many(&self, name: &str, count: usize) -> Vec<Event> {
        self.store_events(
            (0..count)
                .map(|n| NewEvent::new(name, json!({ "n": n }).into()))
                .collect(),
        )
        .await
    }

    pub async fn publish_many(&self, count: usize) -> Vec<Event> {
        let events = self.store_many("order.paid", count).await;
        self.settle().await;
        events
    }

    /// Publishes one event, lets it be attempted, and gives its delivery to the newest endpoint.
    pub async fn publish(&self) -> Delivery {
        let event = self.publish_many(1).await[0].id;
        self.engine
            .events()
            .get(&self.reading().await, event)
            .await
            .unwrap()
            .deliveries
            .pop()
            .unwrap()
    }

    pub async fn delivery(&self, id: DeliveryId) -> Delivery {
        self.engine
            .deliveries()
            .get(&self.reading().await, id)
            .await
            .unwrap()
    }

    /// All that fit the filter, newest first.
    pub async fn deliveries(&self, filter: Value) -> Vec<Delivery> {
        let (can, filter, mut paging, mut all) = (
            self.can().await,
            from(filter),
            Paging::first(250),
            Vec::new(),
        );
        loop {
            let page = self
                .engine
                .deliveries()
                .list(&can, &filter, &paging)
                .await
                .unwrap();
            all.extend(page.data.into_iter().map(|logged| logged.delivery));
            paging.cursor = page.next_cursor;
            if paging.cursor.is_none() {
                return all;
            }
        }
    }

    pub async fn count(&self, status: &str) -> usize {
        self.deliveries(json!({ "status": status })).await.len()
    }

    /// How many requests hold a lease.
    pub async fn in_flight(&self) -> usize {
        self.store.count("queue WHERE leased_at IS NOT NULL").await
    }

    /// Oldest first.
    pub async fn attempts(&self, id: DeliveryId) -> Vec<Attempt> {
        self.engine
            .deliveries()
            .attempts(&self.reading().await, id, &Paging::default())
            .await
            .unwrap()
            .data
            .into_iter()
            .rev()
            .collect()
    }

    pub async fn replay(&self, id: DeliveryId, force: bool) -> Result<Delivery> {
        self.engine
            .deliveries()
            .replay(&self.can().await, id, Replay { force })
            .await?;
        self.settle().await;
        Ok(self.delivery(id).await)
    }

    pub async fn recover(&self, id: EndpointId, fields: Value) -> Result<i64> {
        let count = self
            .engine
            .recoveries()
            .start(&self.can().await, id, from(fields))
            .await?
            .count;
        self.settle().await;
        Ok(count)
    }

    pub async fn catch_up(&self, id: EndpointId) -> i64 {
        let caught_up = self
            .engine
            .recoveries()
            .catch_up(&self.can().await, id, CatchUp::default())
            .await;
        self.settle().await;
        caught_up.unwrap().count
    }

    /// For a test of what happens while an endpoint stays off.
    pub async fn without_healing(kind: Kind) -> Self {
        let world = Self::new(kind).await;
        world.set_policy(json!({ "auto_recover_seconds": 0 })).await;
        world
    }

    /// The types of the alerts raised so far, oldest first.
    pub async fn alerts(&self) -> Vec<String> {
        let page = self
            .engine
            .events()
            .list(
                &self.reading_in("system").await,
                &EventFilter::default(),
                &Paging::first(250),
            )
            .await;
        page.unwrap()
            .data
            .into_iter()
            .rev()
            .map(|event| event.event_type)
            .collect()
    }
}

/// A request whose answer is kept for so long.
pub fn once_within(lasts: std::time::Duration, request: &Secret) -> hookpost_engine::Once<'_> {
    hookpost_engine::Once {
        request,
        lasts,
        patience: MINUTE,
    }
}
