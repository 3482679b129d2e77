//! The MCP server that answers one HTTP request.

use std::sync::Arc;

use crewline_protocol::mcp::{CappedWait, Wording, calling_thread};
use crewline_protocol::ops::OpName;
use crewline_protocol::{Acting, Answer, Call, ClientId, Code, Error, Result, Who};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverRequestMethod, DiscoverResult,
    ListToolsResult, PaginatedRequestParams, RequestId, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value, json};

use super::{Session, Tools};
use crate::Hub;
use crate::access::mcp_callers;
use crate::call::context::Cx;
use crate::edge::shutdown::ShutdownSignal;
use crate::mail::inbox;
use crate::store::McpCallerKey;

#[derive(Clone)]
pub struct Server {
    pub hub: Hub,
    pub stopping: ShutdownSignal,
    pub token: String,
    /// Whether the token is the owner's, which a model may use only to register as an agent.
    pub must_register: bool,
    pub client: ClientId,
    pub tools: Tools,
    /// The team to register in, unless the call names one.
    pub team: Option<String>,
    pub session: Option<Session>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let max_wait = self.hub.config().clients.tool_limits(self.client, false).max_wait;
        let wording = Wording::Pulls { max_wait, must_register: self.must_register };
        Tools::server(env!("CARGO_PKG_VERSION"), wording)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        // Refusing discovery makes a client that needs a session fall back to a revision that has
        // sessions.
        let clients = &self.hub.config().clients;
        let declared = context.client_info().and_then(|it| clients.parse(&it.name).ok());
        let profile = clients.get(declared.unwrap_or(self.client));
        if self.must_register && profile.is_some_and(|it| it.needs_mcp_session) {
            return Err(ErrorData::method_not_found::<DiscoverRequestMethod>());
        }
        let revisions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(revisions, self.get_info()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut list = self.tools.list();
        let register = list.tools.iter_mut().find(|it| it.name == OpName::RegisterAgent.as_str());
        if let Some(tool) = register.filter(|_| self.must_register) {
            // Over HTTP there is no folder to take a name or a team from.
            tool.description = Some("Call this first: choose your name.".into());
            Arc::make_mut(&mut tool.input_schema)["properties"]["team"] =
                json!({ "type": "string", "description": "Only if the user names one" });
        }
        Ok(list)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let op = self.tools.named(&request.name)?;
        let call = self.call(
            &context.id,
            op,
            request.arguments.unwrap_or_default(),
            calling_thread(&context.meta),
        );
        let result = tokio::select! {
            biased;
            // Dropping the call consumes nothing.
            () = context.ct.cancelled() => return Err(Tools::cancelled()),
            result = call => result.map_err(with_restart_hint),
        };
        Ok(Tools::response(result.as_ref()))
    }
}

impl Server {
    async fn call(
        &self,
        id: &RequestId,
        op: OpName,
        mut arguments: Map<String, Value>,
        thread: Option<String>,
    ) -> Result<Value> {
        let limits = self.hub.config().clients.tool_limits(self.client, thread.is_some());
        let conversation = thread.clone();
        let thread = thread.filter(|_| self.must_register).map(|id| format!("thread {id}"));
        let is_binding =
            self.must_register && matches!(op, OpName::RegisterAgent | OpName::RegisterClaudeSelf);
        if is_binding {
            // Ignore the retry key: binding is safe to repeat, and a stored result would skip it.
            arguments.remove("key");
        }
        let mut input = Value::Object(arguments);
        let capped = CappedWait::apply(op, &mut input, limits.max_wait);
        let acting = Acting {
            team: self.team.clone(),
            page_bytes: Some(limits.page_bytes),
            thread: conversation,
            ..Acting::new(self.who(thread.as_ref())?)
        };

        let key = |binding: &String| McpCallerKey::new(&self.token, binding);
        let (store, session) = (&self.hub.0.store, self.session.as_ref().map(Session::key));
        if let Some(thread) = &thread {
            mcp_callers::touch(store, key(thread), session.clone()).await?;
        }
        let Answer { mut output, handover } =
            self.stopping.call(&self.hub, Call { op, input, acting: acting.clone() }, None).await?;
        capped.into_iter().for_each(|it| it.explain(&mut output));
        if let Some(thread) = thread.filter(|_| is_binding) {
            mcp_callers::hold(store, key(&thread), session).await;
        }
        if let Some(handover) = handover
            && self.is_awaited(id).await
        {
            // There is no `await` after this point, and a call whose response was closed never
            // reaches it.
            let cx = Cx::new(&self.hub, OpName::Handover, &json!({}), acting)?;
            inbox::confirm_in_background(&cx, handover);
        }
        Ok(output)
    }

    async fn is_awaited(&self, call: &RequestId) -> bool {
        match &self.session {
            Some(session) => session.awaits(call).await,
            None => true,
        }
    }

    /// Identifies the caller. A thread takes priority over its session, since Codex may share a
    /// session between threads.
    fn who(&self, thread: Option<&String>) -> Result<Who> {
        let token = self.token.clone();
        match thread.or(self.session.as_ref().map(|session| &session.binding)) {
            _ if !self.must_register => Ok(Who::Token(token)),
            Some(binding) => Ok(Who::Bound { token, binding: binding.clone() }),
            None => Err(Error::new(
                Code::Forbidden,
                "a model cannot act as the owner, and this call has no session or thread by which \
                 register_agent could know you again",
            )
            .hint("Ask your user to give this client a token from `crewline token NAME`.")),
        }
    }
}

/// Replaces the hint of a `DaemonStopped` error. The usual advice is to call again, but that
/// restarts the daemon only from a command or a bridge.
fn with_restart_hint(error: Error) -> Error {
    match error.code {
        Code::DaemonStopped => {
            error.hint("Nothing was lost. Any command, such as `crewline list`, starts it again.")
        }
        _ => error,
    }
}
