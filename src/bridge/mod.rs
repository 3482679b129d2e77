//! The stdio bridge: an MCP server whose tools are operations from the table.
//!
//! A client does not restart a server that dies, so the bridge holds no state and outlives any
//! daemon. The types of the MCP library stay inside this file.

mod attachment;

use std::sync::Arc;

use crewline_protocol::ops::{OpName, ToolSet, to_json};
use crewline_protocol::{Error, Result};
use crewline_station::{INSTRUCTIONS, Patience, calling_thread};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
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
    let bridge = Bridge {
        client: client.clone(),
        tools: OpName::tools(sets).collect(),
        attachment: attachment.clone(),
    };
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
    tools: Vec<OpName>,
    attachment: Arc<Attachment>,
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crewline", crate::version()))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().copied().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(op) = OpName::from_word(&request.name).filter(|op| self.tools.contains(op)) else {
            return Err(ErrorData::invalid_params(
                format!("no tool is called `{:.80}`", request.name),
                None,
            ));
        };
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
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            reply = call => reply,
        };
        // One text block and no structured content, which some clients would show in its place.
        let text = |json: &Value| vec![ContentBlock::text(json.to_string())];
        Ok(CallToolResponse::Complete(match reply {
            Ok(reply) => {
                let result = CallToolResult::success(text(&reply.output));
                reply.confirm(false).await;
                result
            }
            Err(error) => CallToolResult::error(text(&to_json(error))),
        }))
    }
}

fn tool(op: OpName) -> Tool {
    let entry = op.entry();
    let tool = Tool::new(
        op.as_str(),
        entry.summary,
        entry.schema.map(|schema| schema()).unwrap_or_default(),
    );
    if entry.set != Some(ToolSet::Core) {
        return tool;
    }
    // Claude Code otherwise shows a model only the name, until it searches for the tool.
    tool.with_meta(MetaObject(
        [("anthropic/alwaysLoad".to_owned(), true.into())].into_iter().collect(),
    ))
}
