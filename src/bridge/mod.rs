//! The stdio bridge: an MCP server whose tools are operations from the table.
//!
//! A client does not restart a server that dies, so the bridge holds no state and outlives any
//! daemon. Its tools and their results take the shapes that the hub's own MCP server gives them.

mod attachment;

use std::sync::Arc;

use crewline_hub::mcp::Tools;
use crewline_protocol::mcp::{Patience, calling_thread};
use crewline_protocol::ops::ToolSet;
use crewline_protocol::{Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::attachment::Attachment;
use crate::client::Client;

/// Serves on standard input and output until the client goes.
pub async fn run(client: Client, sets: &[ToolSet]) -> Result<()> {
    let ending = crate::daemon::ending_signal()?;
    let attachment = Arc::new(Attachment::default());
    let bridge =
        Bridge { client: client.clone(), tools: Tools::of(sets), attachment: attachment.clone() };
    let serve = async {
        // So that a client which has shaken hands is already in its team.
        attachment.ready(&client).await;
        if let Ok(service) = bridge.serve(rmcp::transport::io::stdio_pipes()).await {
            service.waiting().await.map_err(Error::internal)?;
        }
        Ok(())
    };
    tokio::select! {
        served = serve => served,
        () = attachment.keep(&client) => Ok(()),
        () = ending => Ok(()),
    }
}

struct Bridge {
    client: Client,
    tools: Tools,
    attachment: Arc<Attachment>,
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        Tools::server(crate::version(), self.attachment.wording(&self.client))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(self.tools.list())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let op = self.tools.named(&request.name)?;
        let mut client = self.client.clone();
        client.context.thread = calling_thread(&context.meta);
        let mut input = Value::Object(request.arguments.unwrap_or_default());
        if client.remote.is_some() {
            op.limit_wait(&mut input, Patience::USUAL.longest_wait);
        }
        let call = async {
            self.attachment.ready(&client).await;
            client.call_raw(op, input).await
        };
        let reply = tokio::select! {
            biased;
            // Dropping the call closes its connection, and nothing has been consumed.
            () = context.ct.cancelled() => return Err(Tools::cancelled()),
            reply = call => reply,
        };
        let response = Tools::response(reply.as_ref().map(|reply| &reply.output));
        if let Ok(reply) = reply {
            reply.confirm(false).await;
        }
        Ok(response)
    }
}
