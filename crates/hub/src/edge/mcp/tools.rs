//! Operations in the shape of MCP tools, for this server and for the stdio bridge.

use crewline_protocol::Error;
use crewline_protocol::mcp::Wording;
use crewline_protocol::ops::{OpName, ToolSet, to_json};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult, MetaObject,
    ServerCapabilities, ServerConfig, Tool,
};
use serde_json::Value;

/// The tools that one client is offered.
#[derive(Clone)]
pub struct Tools(Vec<ToolSet>);

impl Tools {
    pub fn of(sets: &[ToolSet]) -> Self {
        Self(sets.to_vec())
    }

    /// Returns the server's name, capabilities and instructions.
    pub fn server(version: &str, wording: Wording) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crewline", version))
            .with_instructions(wording.instructions())
    }

    pub fn list(&self) -> ListToolsResult {
        ListToolsResult::with_all_items(
            OpName::tools(&self.0).map(|op| tool(op, &self.0)).collect(),
        )
    }

    pub fn named(&self, name: &str) -> Result<OpName, ErrorData> {
        // An agent can be asked for a review after it has listed its tools.
        let sets = [&self.0[..], &[ToolSet::Review]].concat();
        OpName::tools(&sets).find(|op| op.as_str() == name).ok_or_else(|| {
            let cause = match OpName::from_word(name).and_then(|op| op.entry().set) {
                Some(set) => format!(
                    "`{name}` is in the tool set {set}, which this server does not offer: run \
                     `crewline mcp --tools all`, or add `?tools=all` to the URL"
                ),
                None => format!("no tool is called `{name:.80}`"),
            };
            ErrorData::invalid_params(cause, None)
        })
    }

    /// Formats a result as one text block. There is no structured content, which some clients would
    /// show instead of the text.
    pub fn response(result: Result<&Value, &Error>) -> CallToolResponse {
        let text = |json: &Value| vec![ContentBlock::text(json.to_string())];
        CallToolResponse::Complete(match result {
            Ok(output) => CallToolResult::success(text(output)),
            Err(error) => CallToolResult::error(text(&to_json(error))),
        })
    }

    pub fn cancelled() -> ErrorData {
        ErrorData::internal_error("cancelled", None)
    }
}

fn tool(op: OpName, sets: &[ToolSet]) -> Tool {
    let entry = op.entry();
    let mut schema = entry.schema.map(|schema| schema()).unwrap_or_default();
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        let unlisted = op.unlisted_fields(sets);
        fields.retain(|name, _| !unlisted.contains(name));
    }
    let tool = Tool::new(op.as_str(), entry.summary, schema);
    if !matches!(entry.set, Some(ToolSet::Core | ToolSet::Review)) {
        return tool;
    }
    // Claude Code otherwise shows a model only the name, until it searches for the tool.
    tool.with_meta(MetaObject(
        [("anthropic/alwaysLoad".to_owned(), true.into())].into_iter().collect(),
    ))
}
