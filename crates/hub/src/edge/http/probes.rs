//! The endpoints for load balancers, service managers and Prometheus.

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use crewline_protocol::envelope::PROTOCOL;
use crewline_protocol::ops::to_json;
use serde_json::json;

use super::{SharedState, bearer, refusal, reply};
use crate::store::clock::timestamp;

/// The paths that need no token and are never rate limited.
pub(super) const OPEN: [&str; 3] = ["/health", "/ready", "/live"];

pub(super) fn routes() -> Router<SharedState> {
    Router::new()
        .route("/health", get(health))
        .route("/ready", get(health))
        .route("/live", get(async || reply(StatusCode::OK, &json!({ "status": "ok" }))))
        .route("/metrics", get(metrics))
}

async fn health(State(SharedState { hub, .. }): State<SharedState>) -> Response {
    let (status, mut body) = match hub.check_writes().await {
        Ok(()) => (StatusCode::OK, json!({})),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, to_json(error)),
    };
    body["status"] = if status.is_success() { "ok" } else { "failing" }.into();
    body["writable"] = status.is_success().into();
    body["version"] = env!("CARGO_PKG_VERSION").into();
    body["protocol"] = PROTOCOL.into();
    body["time"] = to_json(timestamp(hub.0.store.now()));
    reply(status, &body)
}

async fn metrics(
    State(SharedState { hub, .. }): State<SharedState>,
    headers: HeaderMap,
) -> Response {
    let kind =
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    let text = async { hub.scrape(bearer(&headers)?).await };
    text.await.map_or_else(refusal, |text| (kind, text).into_response())
}
