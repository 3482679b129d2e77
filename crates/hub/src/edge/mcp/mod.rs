//! MCP over Streamable HTTP, at `/mcp` and `/mcp/CLIENT`.
//!
//! This file is the HTTP side: the token, the URL, the size limit and sessions. The library then
//! serves each request as if it were the only one, so no session lives in memory.

mod server;
mod session;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Query, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use crewline_protocol::ops::{ToolSet, parse_json};
use crewline_protocol::{ClientId, Code, Error, Result, limits};
use rmcp::model::{ProtocolVersion, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;

use self::server::Server;
use self::session::Session;
pub use self::tools::Tools;
use super::http::{SharedState, bearer, read_body, refusal, text_of};
use crate::call::caller::wrong_token;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const REVISION: HeaderName = HeaderName::from_static("mcp-protocol-version");

pub(crate) fn routes() -> Router<SharedState> {
    let serve = any(async |State(served), request: Request| {
        respond(served, request).await.unwrap_or_else(refusal)
    });
    Router::new()
        .route("/mcp", serve.clone())
        .route("/mcp/", serve.clone())
        .route("/mcp/{client}", serve)
}

/// The URL's query parameters.
#[derive(Deserialize)]
struct Options {
    tools: Option<String>,
    team: Option<String>,
}

async fn respond(served: SharedState, request: Request) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let mut server = admit(served, &parts).await?;
    let (hub, id) = (server.hub.clone(), session_id(&parts));
    if parts.method == Method::DELETE
        && let Some(id) = id
    {
        Session::resume(&hub, &server.token, id).await?.end().await?;
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if parts.method != Method::POST {
        let error = Error::new(Code::WrongMethod, "this MCP server opens no stream of its own")
            .hint("Send messages with POST, or end a session with DELETE and its Mcp-Session-Id.");
        return Ok(([(header::ALLOW, "POST, DELETE")], refusal(error)).into_response());
    }

    let body = read_body(&parts.headers, body).await?;
    let effect = SessionEffect::of(&parse_json(&body)?);
    if let Some(id) = id.filter(|_| effect != SessionEffect::Opens) {
        let session = server.session.insert(Session::resume(&hub, &server.token, id).await?);
        if let SessionEffect::Cancels(call) = &effect {
            session.cancel(call).await?;
        }
    }

    let token = server.token.clone();
    let mut response = serve(server, Request::from_parts(parts, body.into())).await?;
    if effect == SessionEffect::Opens && response.status() == StatusCode::OK {
        let id = Session::open(&hub, &token).await?;
        response.headers_mut().insert(SESSION, HeaderValue::try_from(id).map_err(Error::internal)?);
    }
    Ok(response)
}

/// Builds the server for one request, according to its token and its URL.
async fn admit(SharedState { hub, stopping, .. }: SharedState, parts: &Parts) -> Result<Server> {
    let token = bearer(&parts.headers)?;
    let shown = token.clone();
    let bearer = hub.0.store.read(move |tx| tx.bearer(&shown)).await?.ok_or_else(wrong_token)?;
    let Query(Options { tools, team }) = Query::try_from_uri(&parts.uri).map_err(|cause| {
        Error::new(Code::InvalidInput, format!("the URL's query cannot be read: {cause}"))
    })?;
    // An unknown client name is accepted, and gets the default profile.
    let named = parts.uri.path().strip_prefix("/mcp/").map(|name| hub.config().clients.parse(name));
    let must_register = bearer.agent_id.is_none();
    // `connect` sets up an agent's token at a client's path. Such an agent does not need the manual
    // tools, which would cost tokens in every conversation.
    let is_connection = named.is_some() && !must_register;
    let default_sets = if is_connection { ToolSet::DEFAULT } else { "all" };
    Ok(Server {
        hub,
        stopping,
        token,
        must_register,
        client: named.and_then(Result::ok).unwrap_or(ClientId::CUSTOM),
        tools: Tools::of(&ToolSet::parse_list(tools.as_deref().unwrap_or(default_sets))?),
        team,
        session: None,
    })
}

/// Returns the request's session id. Revisions are dates, and those from 2026-07-28 on have no
/// sessions.
fn session_id(parts: &Parts) -> Option<&str> {
    let revision = text_of(&parts.headers, REVISION).unwrap_or_default();
    text_of(&parts.headers, SESSION).filter(|_| revision < ProtocolVersion::V_2026_07_28.as_str())
}

/// A message's effect on sessions. The library checks whether the message is well formed.
#[derive(PartialEq)]
enum SessionEffect {
    Opens,
    Cancels(RequestId),
    Other,
}

impl SessionEffect {
    fn of(message: &Value) -> Self {
        match message["method"].as_str() {
            Some("initialize") => Self::Opens,
            Some("notifications/cancelled") => {
                RequestId::deserialize(&message["params"]["requestId"])
                    .map_or(Self::Other, Self::Cancels)
            }
            _ => Self::Other,
        }
    }
}

async fn serve(server: Server, request: Request) -> Result<Response> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::CALL_BYTES)
        // Host and Origin are checked for every route alike.
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    let response = service.handle(request).await.map(Body::new);

    let (status, kind) = (response.status(), text_of(response.headers(), header::CONTENT_TYPE));
    if status.is_success() || kind == Some("application/json") {
        return Ok(response);
    }
    // The library refuses in plain text when there is no JSON-RPC request to answer, so convert
    // that.
    let text = to_bytes(response.into_body(), usize::MAX).await.map_err(Error::internal)?;
    let cause = format!("{:.300}", String::from_utf8_lossy(&text));
    if status.is_server_error() {
        return Err(Error::internal(cause));
    }
    let error = Error::new(Code::InvalidInput, cause)
        .hint("Call this path with an MCP client, or use /api/v1/OPERATION for plain JSON.");
    Ok((status, refusal(error)).into_response())
}
