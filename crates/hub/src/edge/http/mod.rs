//! The HTTP server: `/api/v1/OPERATION` for each operation in the table, the OpenAPI document that
//! describes them, `/health`, MCP, pairing, the dashboard, and the endpoint for stations in other
//! processes.

mod admission;
mod approval;
mod bodies;
mod connections;
mod dashboard;
mod limiter;
mod pairing;
mod probes;
mod response_budget;
mod routes;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use crewline_protocol::http::MODEL_HEADER;
use crewline_protocol::ops::{OpName, is_large_result, parse_json, to_json};
use crewline_protocol::{Acting, Answer, Call, Class, Code, Error, Result, Who, limits};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use self::admission::Exposure;
pub(crate) use self::bodies::read_body;
use self::connections::Connections;
use self::limiter::Limiter;
pub use self::tls::Tls;
use super::shutdown::ShutdownSignal;
use crate::Hub;
use crate::call::caller::wrong_token;
use crate::call::context::Cx;
use crate::mail::inbox;

/// An alias for `report_usage`.
const USAGE_PATH: &str = "/api/usage/report";

/// How long in-flight calls get to finish when the server stops.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// The state that all routes share.
#[derive(Clone)]
pub(crate) struct SharedState {
    pub hub: Hub,
    pub stopping: ShutdownSignal,
    exposure: Arc<Exposure>,
    limiter: Option<Arc<Limiter>>,
}

/// Serves until `stop` resolves. Open waits then end with the error that `stop` returned.
pub async fn serve(hub: Hub, listener: TcpListener, stop: impl Future<Output = Error>) {
    let stopping = ShutdownSignal::default();
    let exposure = Arc::new(hub.0.exposure.get().cloned().unwrap_or_default());
    let limiter = (exposure.rate_limit > 0).then(|| Arc::new(Limiter::new(exposure.rate_limit)));
    let served = SharedState { hub, stopping: stopping.clone(), exposure, limiter };
    let connections = Connections::up_to(served.exposure.max_connections.unwrap_or(usize::MAX));
    tokio::select! {
        () = connections.accept(listener, served) => {}
        why = stop => stopping.begin(why),
    }
    connections.tasks.close();
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, connections.tasks.wait()).await;
}

/// Handles a call to `/api/v1/OPERATION`.
async fn operation(State(served): State<SharedState>, request: Request) -> Response {
    let SharedState { hub, stopping, .. } = &served;
    let token = match bearer(request.headers()) {
        Ok(token) => token,
        Err(error) => return refusal(error),
    };
    let acting = acting(&token, request.headers().contains_key(MODEL_HEADER));
    let output = async {
        let call = read_call(hub, acting.clone(), request).await?;
        // If the connection closes during a wait, this future is dropped and nothing is confirmed.
        hand_over(hub, acting, stopping.call(hub, call, None).await?)
    };
    match output.await {
        Ok(output) if is_large_result(&output) => reply_off_thread(output).await,
        Ok(output) => reply(StatusCode::OK, &output),
        Err(error) => refuse_call(hub, token, error).await,
    }
}

fn acting(token: &str, is_model: bool) -> Acting {
    let page_bytes = is_model.then_some(limits::PAGE_BYTES);
    Acting { page_bytes, ..Acting::new(Who::Token(token.to_owned())) }
}

fn hand_over(hub: &Hub, acting: Acting, answer: Answer) -> Result<Value> {
    if let Some(handover) = answer.handover {
        inbox::confirm_in_background(
            &Cx::new(hub, OpName::Handover, &json!({}), acting)?,
            handover,
        );
    }
    Ok(answer.output)
}

async fn refuse_call(hub: &Hub, token: String, error: Error) -> Response {
    if error.code.class() == Class::Unavailable {
        return refusal(error);
    }
    // A call checks its token in its transaction, which bad input never reaches. Check it here, so
    // that an unauthenticated caller learns only that the token is wrong.
    let known = hub.0.store.read(move |tx| tx.bearer(&token)).await;
    refusal(if matches!(known, Ok(None)) { wrong_token() } else { error })
}

async fn read_call(hub: &Hub, acting: Acting, request: Request) -> Result<Call> {
    let (parts, body) = request.into_parts();
    let op = match parts.uri.path() {
        USAGE_PATH => OpName::ReportUsage,
        path => OpName::public(path.rsplit('/').next().unwrap_or_default())?,
    };
    if bodies::may_be_large(&body) {
        let token = bearer(&parts.headers)?;
        hub.0.store.read(move |tx| tx.bearer(&token)).await?.ok_or_else(wrong_token)?;
    }
    let body = read_body(&parts.headers, body).await?;
    let input = if body.is_empty() { json!({}) } else { parse_json(&body)? };
    Ok(Call { op, input, acting })
}

/// Handles a call from a station in another process.
async fn station_call(State(served): State<SharedState>, request: Request) -> Response {
    let answer = async {
        let (parts, body) = request.into_parts();
        let station = served.hub.admit_station(bearer(&parts.headers)?).await?;
        let call = parse_json(&read_body(&parts.headers, body).await?)?;
        served.stopping.call(&served.hub, call, Some(station)).await
    };
    answer.await.map_or_else(refusal, |answer| reply(StatusCode::OK, &to_json(answer)))
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<String> {
    text_of(headers, header::AUTHORIZATION)
        .and_then(|value| value.trim().split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().to_owned())
        .or_else(|| dashboard::token(headers))
        .ok_or_else(|| Error::new(Code::Unauthorized, "the request has no bearer token"))
}

pub(crate) fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn refusal(error: Error) -> Response {
    let class = error.code.class();
    let status = StatusCode::from_u16(class.http_status()).unwrap_or_default();
    let challenge =
        (class == Class::Unauthorized).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    let pause = (error.code == Code::RateLimited).then_some([(header::RETRY_AFTER, "1")]);
    (challenge, pause, reply(status, &to_json(error))).into_response()
}

async fn reply_off_thread(output: Value) -> Response {
    let encoded = tokio::task::spawn_blocking(move || reply(StatusCode::OK, &output)).await;
    encoded.unwrap_or_else(|cause| refusal(Error::internal(cause)))
}

fn reply(status: StatusCode, body: &Value) -> Response {
    let headers =
        [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, Body::from(body.to_string())).into_response()
}
