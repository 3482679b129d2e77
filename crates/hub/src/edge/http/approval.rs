//! The page on which a person approves a device.
//!
//! The person types their token, so no other site can make a browser approve anything. The page's
//! only script redirects a signed-in browser to the dashboard.

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use crewline_protocol::ops::{ApproveDevice, Approved, Op, to_json};
use crewline_protocol::{Acting, Call, Code, Error, Result, Who};
use serde::Deserialize;

use super::SharedState;
use crate::Hub;
use crate::access::pairing;
use crate::store::Pairing;

const PAGE: &str = include_str!("approval.html");
const POLICY: &str = "\
    default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

const CODE_FORM: &str = r#"<h1>Pair a device</h1>
<p>Enter the code that <code>crewline start</code> shows.</p>
<form><label for="code">Code</label>
<input id="code" name="code" placeholder="BCDF-GHJK" autocomplete="off" autocapitalize="characters" required autofocus>
<button>Continue</button></form>"#;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ApprovalForm {
    code: String,
    token: String,
    verdict: String,
}

pub(super) async fn show(
    State(served): State<SharedState>,
    form: Result<Form<ApprovalForm>, FormRejection>,
) -> Response {
    match crate::edge::http::pairing::read(form) {
        Ok(form) if form.code.is_empty() => page(None, CODE_FORM),
        Ok(form) => request(&served.hub, form.code, None).await,
        Err(error) => page(Some(error), CODE_FORM),
    }
}

pub(super) async fn decide(
    State(served): State<SharedState>,
    form: Result<Form<ApprovalForm>, FormRejection>,
) -> Response {
    let ApprovalForm { code, token, verdict } =
        crate::edge::http::pairing::read(form).unwrap_or_default();
    let mut input = to_json(ApproveDevice {
        code: code.clone(),
        owner: None,
        deny: Some(verdict != "approve"),
    });
    // Use a retry key, so that a form submitted twice, as by a double click, gets the same answer.
    input["key"] = format!("approval-page {code:.20} {verdict:.10}").into();
    let acting = Acting::new(Who::Token(token.trim().to_owned()));
    let answer = served.hub.call(Call { op: ApproveDevice::NAME, input, acting }).await;
    let error = match answer
        .and_then(|it| Approved::deserialize(it.output).map_err(Error::internal))
    {
        Ok(Approved { name, owner, approved: true, .. }) => {
            let (name, owner) = (escaped(&name), escaped(owner.as_str()));
            let done = format!(
                "<h1>Approved</h1><p><b>{name}</b> becomes a device of <b>{owner}</b> when its \
                 <code>crewline start</code> says so. If that has stopped, run it again.</p>"
            );
            return page(None, &done);
        }
        Ok(Approved { name, .. }) => {
            return page(
                None,
                &format!("<h1>Denied</h1><p><b>{}</b> was not paired.</p>", escaped(&name)),
            );
        }
        Err(error) if matches!(error.code, Code::Unauthorized | Code::Forbidden) => {
            Error::new(error.code, "that is not an owner's token on this hub")
                .hint("Use the token that you were given for it, or one of the other ways below.")
        }
        Err(error) => error,
    };
    request(&served.hub, code, Some(error)).await
}

/// Renders the page that shows the device's request and the form to approve or deny it.
async fn request(hub: &Hub, code: String, error: Option<Error>) -> Response {
    let found = async {
        let pairing = hub.0.store.read(move |tx| pairing::waiting(tx, &code)).await?;
        Ok((pairing, hub.signing_key().await?.public().fingerprint()))
    };
    let (Pairing { user_code, name, address, .. }, key) = match found.await {
        Ok(found) => found,
        Err(error) => return page(Some(error), CODE_FORM),
    };
    let [code, name, address, key] = [user_code, name, address, key].map(|it| escaped(&it));
    let body = format!(
        r#"<h1>Pair {name}?</h1>
<p>It will act as you: read your teams' mail, write to them, and run your agents.
Approve it only if you have just run <code>crewline start</code> yourself, and it shows this code.</p>
<p class="code">{code}</p>
<dl><dt>Device</dt><dd>{name}</dd><dt>From</dt><dd>{address}</dd><dt>Hub key</dt><dd><code>{key}</code></dd></dl>
<form method="post" action="device"><input type="hidden" name="code" value="{code}">
<label for="token">Your owner's token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<button name="verdict" value="approve">Approve</button>
<button name="verdict" value="deny" class="quiet">Deny</button></form>
<p>If you run this hub, you need no token: run <code>crewline device approve {code}</code> on its machine,
or sign in with <code>crewline ui</code> there and open this page again.</p>"#
    );
    page(error, &body)
}

fn page(error: Option<Error>, body: &str) -> Response {
    let status = error
        .as_ref()
        .map_or(Ok(StatusCode::OK), |it| StatusCode::from_u16(it.code.class().http_status()));
    let alert = error.map(|Error { message, hint, .. }| {
        format!(r#"<p role="alert"><span>{}.</span> {}</p>"#, escaped(&message), escaped(&hint))
    });
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        // With `no-referrer` a browser would send the form from the origin `null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let html = PAGE.replace("<!-- body -->", &(alert.unwrap_or_default() + body));
    (status.unwrap_or_default(), headers, Html(html)).into_response()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
