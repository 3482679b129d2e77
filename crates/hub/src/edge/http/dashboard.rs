//! Serves the dashboard's files, and manages a browser's credential.
//!
//! The credential has two halves. One is a cookie, which no script can read. The page stores the
//! other and sends it in a header. Other sites cannot make a browser send that header, and unlike a
//! cookie it is not sent to other ports of the same host.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use crewline_protocol::ops::parse_json;
use crewline_protocol::{Code, Error, Result};
use serde::Deserialize;
use serde_json::json;

use super::{SharedState, refusal, reply, text_of};
use crate::access::{browsers, tokens};
use crate::store::clock::SECOND;

const KEY: HeaderName = HeaderName::from_static("crewline-key");
const SIGN_IN_BYTES: usize = 1024;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../ui/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "style.css",
    "icon.svg",
    "access.mjs",
    "actions.mjs",
    "agent.mjs",
    "approvals.mjs",
    "budgets.mjs",
    "changes.mjs",
    "chart.mjs",
    "channels.mjs",
    "composer.mjs",
    "device-page.mjs",
    "diff.mjs",
    "dom.mjs",
    "drafts.mjs",
    "evidence.mjs",
    "frame.mjs",
    "hub.mjs",
    "landings.mjs",
    "main.mjs",
    "merge-queue.mjs",
    "message.mjs",
    "needs.mjs",
    "pairing.mjs",
    "parts.mjs",
    "pointer.mjs",
    "polled.mjs",
    "runners.mjs",
    "sending.mjs",
    "session.mjs",
    "tasks.mjs",
    "team.mjs",
    "thread-list.mjs",
    "threads.mjs",
    "transcript.mjs",
    "usage.mjs",
    "work.mjs"
];

/// Returns the dashboard's routes. URLs are relative, since a proxy may serve the hub under a path.
pub(super) fn routes() -> Router<SharedState> {
    let to_the_page = get(async || Redirect::temporary("ui/"));
    Router::new()
        .route("/", to_the_page.clone())
        .route("/ui", to_the_page)
        .route("/ui/", get(async || file("index.html")))
        .route("/ui/{file}", get(async |Path(name): Path<String>| file(&name)))
        .route(
            "/sign-in",
            post(async |State(served), request| {
                sign_in(served, request).await.unwrap_or_else(refusal)
            }),
        )
        .route("/sign-out", post(sign_out))
}

fn file(name: &str) -> Response {
    let Some((_, text)) = FILES.iter().find(|file| file.0 == name) else {
        return refusal(Error::new(Code::UnknownOperation, "there is nothing at this path"));
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, *text).into_response()
}

#[derive(Deserialize)]
struct SignIn {
    link: String,
}

async fn sign_in(served: SharedState, request: Request) -> Result<Response> {
    let body = axum::body::to_bytes(request.into_body(), SIGN_IN_BYTES).await.unwrap_or_default();
    let SignIn { link } = parse_json(&body)?;
    let (secret, key) = (tokens::new_secret("browser")?, tokens::new_secret("key")?);
    browsers::sign_in(&served.hub.0.store, link, format!("{secret}.{key}")).await?;
    let cookie = cookie(&served, &key, &secret, browsers::TTL / SECOND);
    Ok((cookie, reply(StatusCode::OK, &json!({ "key": key }))).into_response())
}

async fn sign_out(State(served): State<SharedState>, headers: HeaderMap) -> Response {
    let ended = browsers::sign_out(&served.hub.0.store, token(&headers).unwrap_or_default()).await;
    let cookie = cookie(&served, text_of(&headers, KEY).unwrap_or_default(), "", 0);
    ended.map_or_else(refusal, |()| (cookie, reply(StatusCode::OK, &json!({}))).into_response())
}

fn cookie(
    served: &SharedState,
    key: &str,
    value: &str,
    max_age_s: i64,
) -> [(HeaderName, String); 1] {
    let has_tls = served.exposure.tls.is_some() || served.exposure.proxy.is_some();
    let (name, secure) = (cookie_name(key), if has_tls { "; Secure" } else { "" });
    [(
        header::SET_COOKIE,
        format!("{name}={value}; Max-Age={max_age_s}; HttpOnly; SameSite=Strict{secure}"),
    )]
}

/// Derives the cookie's name from the key, since two hubs on one host share a browser's cookies and
/// must not overwrite each other's.
fn cookie_name(key: &str) -> String {
    format!("crewline_{}", crate::store::Bearer::id_of(key))
}

/// Returns a browser's token, if the request has both halves.
pub(super) fn token(headers: &HeaderMap) -> Option<String> {
    let key = text_of(headers, KEY)?;
    let (name, mut cookies) = (cookie_name(key), text_of(headers, header::COOKIE)?.split(';'));
    let secret = cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('='))?;
    Some(format!("{secret}.{key}"))
}
