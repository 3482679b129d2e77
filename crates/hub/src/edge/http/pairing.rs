//! The endpoints of RFC 8628, which a device calls before it has any credential.

use axum::Router;
use axum::extract::rejection::FormRejection;
use axum::extract::{DefaultBodyLimit, Extension, Form, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use crewline_protocol::ops::to_json;
use crewline_protocol::pairing::{
    AUTHORIZE_PATH, Authorization, GRANT_TYPE, PAGE_PATH, SKILL_PATH, TOKEN_PATH,
};
use crewline_protocol::{Code, Error, Name, Result};
use serde::{Deserialize, Serialize};

use super::admission::Sender;
use super::{SharedState, approval, refusal, reply};
use crate::access::pairing::{INTERVAL, TTL};
use crate::store::clock::SECOND;

const FORM_BYTES: usize = 4096;

pub(super) fn routes() -> Router<SharedState> {
    Router::new()
        .route(AUTHORIZE_PATH, post(authorize))
        .route(TOKEN_PATH, post(token))
        .route(PAGE_PATH, get(approval::show).post(approval::decide))
        .route(
            SKILL_PATH,
            get(async |State(served): State<SharedState>| served.exposure.skill.clone()),
        )
        .layer(DefaultBodyLimit::max(FORM_BYTES))
}

#[derive(Deserialize)]
struct AuthorizeForm {
    client_id: String,
    device_name: Option<String>,
}

#[derive(Deserialize)]
struct TokenForm {
    grant_type: String,
    #[serde(default)]
    device_code: String,
}

async fn authorize(
    State(SharedState { hub, exposure, .. }): State<SharedState>,
    Extension(Sender(address)): Extension<Sender>,
    headers: HeaderMap,
    form: Result<Form<AuthorizeForm>, FormRejection>,
) -> Response {
    let authorization = async {
        let AuthorizeForm { client_id, device_name } = read(form)?;
        // This is untrusted text that an owner will read, so reduce it to a plain name.
        let name = Name::from_folder(&device_name.unwrap_or(client_id));
        let hub_key = hub.signing_key().await?.public();
        let (device_code, user_code) = hub.ask_to_pair(name, address.to_string()).await?;
        let verification_uri = exposure.base(&headers) + PAGE_PATH;
        Ok(Authorization {
            verification_uri_complete: format!("{verification_uri}?code={user_code}"),
            verification_uri,
            device_code,
            user_code,
            expires_in: (TTL / SECOND).unsigned_abs(),
            interval: (INTERVAL / SECOND).unsigned_abs(),
            hub_key,
        })
    };
    respond(authorization.await)
}

async fn token(
    State(served): State<SharedState>,
    form: Result<Form<TokenForm>, FormRejection>,
) -> Response {
    respond(match read(form) {
        Ok(form) if form.grant_type == GRANT_TYPE => {
            served.hub.collect_pairing(form.device_code).await
        }
        Ok(_) => Err(Error::new(
            Code::UnsupportedGrantType,
            format!("`grant_type` must be {GRANT_TYPE}"),
        )),
        Err(error) => Err(error),
    })
}

pub(super) fn read<T>(form: Result<Form<T>, FormRejection>) -> Result<T> {
    form.map(|form| form.0)
        .map_err(|cause| Error::new(Code::InvalidRequest, format!("{:.300}", cause.body_text())))
}

fn respond(result: Result<impl Serialize>) -> Response {
    let response = result.map_or_else(refusal, |it| reply(StatusCode::OK, &to_json(it)));
    ([(header::CACHE_CONTROL, "no-store")], response).into_response()
}
