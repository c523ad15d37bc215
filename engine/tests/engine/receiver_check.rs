use std::collections::HashSet;

use crate::prelude::*;

on_both_stores!(
    each_check_catches_the_receiver_that_has_its_fault,
    a_refusal_by_crashing_passes_with_a_remark
);

/// A receiver that is right in all but one way.
fn faulty(
    fault: Option<CheckName>,
    secret: Secret,
    now: Timestamp,
) -> impl FnMut(&Received) -> u16 {
    let mut seen = HashSet::new();
    move |request| {
        let has = |name| fault == Some(name);
        let mut request = request.clone();
        if has(CheckName::VerifiesRawBody) {
            request.body = request
                .body
                .iter()
                .copied()
                .filter(|byte| !byte.is_ascii_whitespace())
                .collect();
        }
        if has(CheckName::AnswersQuickly) && seen.is_empty() {
            std::thread::sleep(1100 * MILLISECOND);
        }
        let signatures = request.signed_by("hookpost-signature", secret.expose());
        let is_signed = if has(CheckName::AcceptsRotation) {
            signatures.ends_with(&[true])
        } else {
            signatures.contains(&true)
        };
        let is_fresh =
            now.seconds() - request.header("webhook-timestamp").parse::<i64>().unwrap() <= 300;
        let is_new = seen.insert(request.event_id().to_owned());
        let accepts = !has(CheckName::AcceptsValid)
            && (is_signed || has(CheckName::RejectsBadSignature))
            && (is_fresh || has(CheckName::RejectsStale))
            && (is_new || !has(CheckName::AcceptsDuplicate));
        if accepts { 200 } else { 400 }
    }
}

async fn each_check_catches_the_receiver_that_has_its_fault(kind: Kind) {
    let world = World::new(kind).await;
    let EndpointWithSecret { webhook, secret } = world.add_endpoint_with(json!({})).await;
    for fault in CheckName::ALL.iter().copied().map(Some).chain([None]) {
        world
            .set_policy(json!({ "timeout_seconds": if fault == Some(CheckName::AnswersQuickly) { 5 } else { 60 } }))
            .await;
        world
            .receiver
            .answer_by(faulty(fault, secret.clone(), world.engine.now()));
        let report = world
            .engine
            .endpoints()
            .check_receiver(&world.can().await, webhook.id)
            .await
            .unwrap();

        let failed: Vec<_> = report
            .checks
            .iter()
            .filter(|check| check.passed == Some(false))
            .collect();
        assert_eq!(
            failed.iter().map(|check| check.name).collect::<Vec<_>>(),
            Vec::from_iter(fault)
        );
        assert!(failed.iter().all(|check| check.advice.is_some()));
        assert_eq!(report.passed, fault.is_none());
    }
    assert_eq!(
        (
            world.store.count("deliveries").await,
            world.endpoint(webhook.id).await.consecutive_failures
        ),
        (0, 0)
    );
}

async fn a_refusal_by_crashing_passes_with_a_remark(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "timeout_seconds": 60 })).await;
    let EndpointWithSecret { webhook, secret } = world.add_endpoint_with(json!({})).await;
    let refusing = [CheckName::RejectsBadSignature, CheckName::RejectsStale];
    for (refusal, expected) in [(400, &[][..]), (500, &refusing)] {
        let mut careful = faulty(None, secret.clone(), world.engine.now());
        world
            .receiver
            .answer_by(move |request: &Received| match careful(request) {
                200 => 200,
                _ => refusal,
            });
        let report = world
            .engine
            .endpoints()
            .check_receiver(&world.can().await, webhook.id)
            .await
            .unwrap();

        let remarked = report.checks.iter().filter(|check| check.advice.is_some());
        assert_eq!(
            remarked.map(|check| check.name).collect::<Vec<_>>(),
            expected
        );
        assert!(report.passed);
    }
}
