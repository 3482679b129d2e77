//! Which handler a request goes to.

use std::net::IpAddr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use crewline_protocol::{Code, Error, openapi};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::{
    STATION_PATH, SharedState, USAGE_PATH, admission, dashboard, operation, pairing, probes,
    refusal, reply, station_call,
};
use crate::edge::mcp;

const OPERATIONS: &str = "/api/v1/";
const OPENAPI: &str = "openapi.json";

pub(super) struct Routes {
    pub served: SharedState,
    router: TowerToHyperService<Router>,
    takes_calls: bool,
}

impl Routes {
    pub fn usual(served: SharedState) -> Self {
        let wrong_method =
            async || refusal(Error::new(Code::WrongMethod, "this path does not take that method"));
        let describe = get(async || reply(StatusCode::OK, &openapi::document()));
        // A POST to these never gets as far as the router.
        let calls = MethodRouter::new()
            .fallback(move || async move { ([(header::ALLOW, "POST")], wrong_method().await) });
        let router = Router::new()
            .merge(probes::routes())
            .route(&format!("{OPERATIONS}{OPENAPI}"), describe.clone())
            .route(&format!("/{OPENAPI}"), describe)
            .merge(mcp::routes())
            .merge(pairing::routes())
            .merge(dashboard::routes())
            .fallback(async || {
                refusal(Error::new(Code::UnknownOperation, "there is nothing at this path"))
            })
            .method_not_allowed_fallback(wrong_method)
            .route(&format!("{OPERATIONS}{{operation}}"), calls.clone())
            .route(USAGE_PATH, calls.clone())
            .route(STATION_PATH, calls);
        Self::new(served, router, true)
    }

    /// For a connection that comes when all the others are being answered. None of these keeps it.
    pub fn when_full(served: SharedState) -> Self {
        let close = async |response: Response| ([(header::CONNECTION, "close")], response);
        let router = probes::routes().fallback(turn_away).layer(middleware::map_response(close));
        Self::new(served, router, false)
    }

    fn new(served: SharedState, router: Router<SharedState>, takes_calls: bool) -> Self {
        let router = TowerToHyperService::new(router.with_state(served.clone()));
        Self { served, router, takes_calls }
    }

    pub fn answer(
        &self,
        peer: IpAddr,
        mut request: Request,
    ) -> impl Future<Output = Response> + use<> {
        let (admitted, response) = match admission::admit(&self.served, peer, &mut request) {
            Ok(admitted) => (Some(admitted), self.route(request)),
            Err(error) => (None, ready(refusal(error)).boxed()),
        };
        response
            .inspect(|response| admitted.into_iter().for_each(|it| it.answered(response.status())))
    }

    /// Calls pass the router by, since each of its layers would hold a request's room through a wait.
    fn route(&self, request: Request) -> BoxFuture<'static, Response> {
        let is_a_call = self.takes_calls && request.method() == Method::POST;
        match request.uri().path() {
            STATION_PATH if is_a_call => station_call(self.served.clone(), request).boxed(),
            path if is_a_call && is_an_operations(path) => operation(self.served.clone(), request),
            _ => self.router.call(request).map(|Ok(response)| response).boxed(),
        }
    }
}

fn is_an_operations(path: &str) -> bool {
    let is_a_name = |name: &str| !name.is_empty() && !name.contains('/') && name != OPENAPI;
    path == USAGE_PATH || path.strip_prefix(OPERATIONS).is_some_and(is_a_name)
}

async fn turn_away(State(SharedState { hub, .. }): State<SharedState>) -> Response {
    hub.0.metrics.connection_refused();
    let full = Error::new(Code::RateLimited, "all of the hub's connections are in use");
    refusal(full.hint("Try again. Its administrator can raise --max-connections."))
}
