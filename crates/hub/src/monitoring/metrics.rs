//! Prometheus metrics. Labels hold only operation names and error codes.

use std::time::Duration;

use crewline_protocol::ops::OpName;
use crewline_protocol::{Code, Error, Result};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::Hub;
use crate::call::caller::wrong_token;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    calls: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    waits: Gauge,
    connections: Gauge,
    connection_refused: Counter,
}

/// A guard that adds one to a gauge until it is dropped.
pub struct GaugeGuard(Gauge);

impl GaugeGuard {
    fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let (calls, waits, connections, connection_refused) = Default::default();
        let seconds = Family::<_, _, fn() -> _>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.00025, 2.0, 16))
        });
        Self { calls, seconds, waits, connections, connection_refused }
    }
}

impl Metrics {
    /// Records a finished call. A call that may wait passes no `time`, which would only measure how
    /// long its mail took to arrive.
    pub fn called(&self, op: OpName, error: Option<Code>, time: Option<Duration>) {
        let op = ("operation", op.as_str());
        self.calls.get_or_create(&[op, ("result", error.map_or("ok", Code::as_str))]).inc();
        if let Some(time) = time {
            self.seconds.get_or_create(&[op]).observe(time.as_secs_f64());
        }
    }

    pub fn wait(&self) -> GaugeGuard {
        GaugeGuard::new(&self.waits)
    }

    pub fn connection(&self) -> GaugeGuard {
        GaugeGuard::new(&self.connections)
    }

    pub fn connection_refused(&self) {
        self.connection_refused.inc();
    }
}

impl Hub {
    /// Returns the metrics as OpenMetrics text. Any of the administrator's tokens is accepted, so
    /// Prometheus can use an unprivileged one.
    pub(crate) async fn scrape(&self, token: String) -> Result<String> {
        let admin = self.0.owner;
        let totals =
            self.0.store.read(move |tx| match tx.bearer(&token)?.ok_or_else(wrong_token)? {
                bearer if bearer.owner_id == admin && bearer.foreign_id.is_none() => tx.totals(),
                _ => Err(Error::new(Code::Forbidden, "metrics are for the hub's administrator")
                    .hint("On the hub, run `crewline token prometheus --team ops --only-team`.")),
            });
        let (totals, metrics, mut registry) =
            (totals.await?, &self.0.metrics, Registry::with_prefix("crewline"));
        registry.register(
            "build",
            "The version",
            Info::new([("version", env!("CARGO_PKG_VERSION"))]),
        );
        registry.register("calls", "Calls that have ended", metrics.calls.clone());
        registry.register(
            "call_seconds",
            "Duration of calls that do not wait",
            metrics.seconds.clone(),
        );
        registry.register("waits", "Calls that are waiting", metrics.waits.clone());
        registry.register("connections", "Open HTTP connections", metrics.connections.clone());
        registry.register(
            "connections_refused",
            "Connections refused at the connection limit",
            metrics.connection_refused.clone(),
        );
        for (name, help, value) in [
            ("writable", "Whether mail can be stored", self.check_writes().await.is_ok().into()),
            ("leader", "Whether this replica does the upkeep", self.0.store.is_leader().into()),
            ("agents", "Agents", totals.agents),
            ("seats", "Live windows, panes and runs", totals.seats),
            ("unread_messages", "Unread mail, in all mailboxes", totals.unread),
            ("open_questions", "Open questions", totals.questions),
            (
                "unindexed_messages",
                "Mail that a search still has to read directly",
                totals.unindexed,
            ),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}
