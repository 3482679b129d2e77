//! The routes of the HTTP server.

use std::net::IpAddr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware;
use axum::response::Response;
use axum::routing::{get, post};
use crewline_protocol::http::STATION_PATH;
use crewline_protocol::{Code, Error, openapi};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::{
    SharedState, USAGE_PATH, admission, dashboard, operation, pairing, probes, refusal, reply,
    station_call,
};
use crate::edge::mcp;

pub(super) struct Routes {
    pub served: SharedState,
    router: TowerToHyperService<Router>,
}

impl Routes {
    pub fn usual(served: SharedState) -> Self {
        let wrong_method =
            async || refusal(Error::new(Code::WrongMethod, "this path does not take that method"));
        let describe = get(async || reply(StatusCode::OK, &openapi::document()));
        let router = Router::new()
            .route("/api/v1/{operation}", post(operation))
            .route(USAGE_PATH, post(operation))
            .route(STATION_PATH, post(station_call))
            .route("/api/v1/openapi.json", describe.clone())
            .route("/openapi.json", describe)
            .merge(probes::routes())
            .merge(mcp::routes())
            .merge(pairing::routes())
            .merge(dashboard::routes())
            .fallback(async || {
                refusal(Error::new(Code::UnknownOperation, "there is nothing at this path"))
            })
            .method_not_allowed_fallback(wrong_method);
        Self::new(served, router)
    }

    /// The routes for a connection past the limit. They serve only probes, and then close it.
    pub fn when_full(served: SharedState) -> Self {
        let close = async |response: Response| ([(header::CONNECTION, "close")], response);
        let router = probes::routes().fallback(turn_away).layer(middleware::map_response(close));
        Self::new(served, router)
    }

    fn new(served: SharedState, router: Router<SharedState>) -> Self {
        let router = TowerToHyperService::new(router.with_state(served.clone()));
        Self { served, router }
    }

    /// Checks a request's origin and rate limit, and then routes it.
    pub async fn answer(&self, peer: IpAddr, mut request: Request) -> Response {
        let admitted = match admission::admit(&self.served, peer, &mut request) {
            Ok(admitted) => admitted,
            Err(error) => return refusal(error),
        };
        let Ok(response) = self.router.call(request).await;
        admitted.answered(response.status());
        response
    }
}

async fn turn_away(State(SharedState { hub, .. }): State<SharedState>) -> Response {
    hub.0.metrics.connection_refused();
    let full = Error::new(Code::RateLimited, "all of the hub's connections are in use");
    refusal(full.hint("Try again. Its administrator can raise --max-connections."))
}
