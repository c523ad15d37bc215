//! Exporting traces. OpenTelemetry's own variables set it up, and its SDK reads most of them.

use std::{env, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use hookpost_engine::Traces;
use hookpost_model::VERSION;
use opentelemetry::{KeyValue, global::BoxedTracer, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    resource::{EnvResourceDetector, ResourceDetector},
    trace::SdkTracerProvider,
};
use reqwest::{Certificate, blocking};
use url::Url;

use super::{delivery::roots, given, web_url};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a shutdown waits for the last spans to be taken.
const LAST_EXPORT: Duration = Duration::from_secs(2);
const SAMPLERS: [&str; 6] = [
    "always_on",
    "always_off",
    "traceidratio",
    "parentbased_always_on",
    "parentbased_always_off",
    "parentbased_traceidratio",
];

/// Spans wait in a bounded queue for a thread of its own, so a dead collector holds nothing up.
pub struct Collector(SdkTracerProvider);

impl Collector {
    /// None, unless an endpoint is set. Platforms set these variables for every container, so one
    /// that cannot be honoured must not stop the start.
    pub async fn from_environment() -> Option<Self> {
        Self::as_asked().await.unwrap_or_else(|error| {
            tracing::warn!("no traces are exported, because of {error:#}");
            None
        })
    }

    async fn as_asked() -> Result<Option<Self>> {
        let Some(endpoint) = endpoint()? else {
            return Ok(None);
        };
        let exporter = variable("OTEL_TRACES_EXPORTER", one_of(&["otlp", "none"]))?;
        let is_disabled = variable("OTEL_SDK_DISABLED", one_of(&["true", "false"]))?;
        if exporter == Some("none") || is_disabled == Some("true") {
            return Ok(None);
        }
        refuse_what_the_sdk_would_ignore()?;
        // A blocking client must not be built on the runtime's threads.
        let exporter = tokio::task::spawn_blocking(|| exporter_to(endpoint)).await??;
        let provider = SdkTracerProvider::builder()
            .with_resource(resource())
            .with_batch_exporter(exporter);
        Ok(Some(Self(provider.build())))
    }

    pub fn traces(&self) -> Traces {
        Traces::exported_by(BoxedTracer::new(Box::new(self.0.tracer("hookpost"))))
    }

    pub fn finish(self) {
        if let Err(error) = self.0.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!(%error, "the last spans did not reach the collector");
        }
    }
}

fn endpoint() -> Result<Option<Url>> {
    let under_base = |text: &str| web_url(&format!("{}/v1/traces", text.trim_end_matches('/')));
    let exact = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", web_url)?;
    Ok(exact.or(variable("OTEL_EXPORTER_OTLP_ENDPOINT", under_base)?))
}

fn refuse_what_the_sdk_would_ignore() -> Result<()> {
    let ratio = |text: &str| {
        let is_ratio = text.parse().is_ok_and(|ratio| (0.0..=1.0).contains(&ratio));
        ensure!(is_ratio, "use a number from 0 to 1");
        Ok(())
    };
    exporter_variable("PROTOCOL", one_of(&["http/protobuf"]))?;
    if let Some(sampler) = variable("OTEL_TRACES_SAMPLER", one_of(&SAMPLERS))? {
        let is_exact = env::var("OTEL_TRACES_SAMPLER").is_ok_and(|written| written == sampler);
        ensure!(
            is_exact,
            "OTEL_TRACES_SAMPLER: write it as {sampler}, in lower case and without spaces"
        );
    }
    variable("OTEL_TRACES_SAMPLER_ARG", ratio)?;
    Ok(())
}

fn exporter_to(endpoint: Url) -> Result<SpanExporter> {
    let milliseconds = |text: &str| {
        text.parse()
            .map(Duration::from_millis)
            .context("use a number of milliseconds")
    };
    let timeout = exporter_variable("TIMEOUT", milliseconds)?.unwrap_or(DEFAULT_TIMEOUT);
    let roots = exporter_variable("CERTIFICATE", roots)?.unwrap_or_default();
    let roots = roots.iter().map(|root| Certificate::from_der(root));
    let client = blocking::Client::builder()
        .default_headers(hookpost_engine::courtesy_headers().into_iter().collect())
        .no_proxy()
        .timeout(timeout)
        .tls_certs_merge(roots.collect::<Result<Vec<_>, _>>()?)
        .build()?;
    let exporter = SpanExporter::builder()
        .with_http()
        .with_http_client(client)
        .with_endpoint(endpoint);
    exporter
        .build()
        .context("a variable that starts with OTEL_EXPORTER_OTLP is wrong")
}

fn resource() -> Resource {
    let attributes = EnvResourceDetector::new().detect();
    let name = attributes
        .get(&"service.name".into())
        .map(|name| name.to_string());
    let name = given(env::var("OTEL_SERVICE_NAME").ok().as_deref())
        .map(String::from)
        .or(name);
    Resource::builder()
        .with_service_name(name.unwrap_or_else(|| "hookpost".into()))
        .with_attribute(KeyValue::new("service.version", VERSION))
        .build()
}

/// The one for traces, or else the one for all signals.
fn exporter_variable<T>(name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    match variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"), &parse)? {
        None => variable(&format!("OTEL_EXPORTER_OTLP_{name}"), parse),
        value => Ok(value),
    }
}

fn variable<T>(name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let text = env::var(name).ok();
    given(text.as_deref())
        .map(parse)
        .transpose()
        .context(name.to_owned())
}

fn one_of(choices: &'static [&'static str]) -> impl Fn(&str) -> Result<&'static str> {
    move |text| {
        let found = choices
            .iter()
            .find(|choice| choice.eq_ignore_ascii_case(text));
        found
            .copied()
            .ok_or_else(|| anyhow!("use {}", choices.join(" or ")))
    }
}
