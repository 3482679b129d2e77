//! The stdio bridge: an MCP server whose tools are operations from the table.
//!
//! A client does not restart a server that dies, so the bridge holds no state and survives daemon
//! restarts. Its tools and results have the same format as those of the hub's own MCP server.

mod attachment;
mod channel;

use std::sync::Arc;

use crewline_hub::mcp::Tools;
use crewline_protocol::mcp::{CappedWait, Wording, calling_thread};
use crewline_protocol::ops::ToolSet;
use crewline_protocol::{ClientId, Error, Result};
use crewline_station::clients;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverRequestMethod, DiscoverResult,
    ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::attachment::Attachment;
use self::channel::Channel;
use crate::client::Client;

/// Serves MCP on standard input and output until the client disconnects.
pub async fn run(mut client: Client, sets: &[ToolSet], with_channel: bool) -> Result<()> {
    let channel = with_channel.then(|| Arc::new(Channel::new()));
    client.context.channel = channel.as_ref().map(|channel| channel.id.clone());
    let shutdown = crate::daemon::shutdown_signal()?;
    let attachment = Arc::new(Attachment::default());
    let bridge = Bridge {
        client: client.clone(),
        tools: Tools::of(sets),
        attachment: attachment.clone(),
        channel: channel.clone(),
    };
    let serve = async {
        // Attach first, so that the agent is in its team by the time the handshake completes.
        attachment.ready(&client).await;
        if let Ok(service) = bridge.serve(rmcp::transport::io::stdio_pipes()).await {
            service.waiting().await.map_err(Error::internal)?;
        }
        Ok(())
    };
    let keep_channel_open = async {
        match &channel {
            Some(channel) => channel.keep_open(&client).await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        // The channel comes first, so that its greeting is ahead of any wake.
        biased;
        () = keep_channel_open => Ok(()),
        served = serve => served,
        () = attachment.keep_attached(&client, channel.as_deref()) => Ok(()),
        () = shutdown => Ok(()),
    }
}

struct Bridge {
    client: Client,
    tools: Tools,
    attachment: Arc<Attachment>,
    channel: Option<Arc<Channel>>,
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        let wording = match self.channel.is_some() && Channel::waits_at_hub(&self.client) {
            true => Wording::Notified,
            false => self.attachment.wording(&self.client),
        };
        let mut info = Tools::server(crate::version(), wording);
        if self.channel.is_some() {
            info.capabilities.experimental =
                Some([(channel::CAPABILITY.to_owned(), Default::default())].into());
        }
        info
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        // A channel works only after `initialize`. This error makes the client fall back to that
        // method.
        if self.channel.is_some() {
            return Err(ErrorData::method_not_found::<DiscoverRequestMethod>());
        }
        let revisions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(revisions, self.get_info()))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if let Some(channel) = self.channel.clone() {
            tokio::spawn(async move { channel.serve(context.peer).await });
        }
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
        let own_name = || context.client_info().map(|info| info.name);
        client.context.client_name = client.context.client_name.take().or_else(own_name);
        let mut input = Value::Object(request.arguments.unwrap_or_default());
        let mut capped = None;
        if client.remote.is_some() {
            let has_thread_id = client.context.thread.is_some();
            let limits = clients::catalog().tool_limits(ClientId::CUSTOM, has_thread_id);
            capped = CappedWait::apply(op, &mut input, limits.max_wait);
            self.channel.iter().for_each(|channel| channel.add_to_registration(op, &mut input));
        }
        let call = async {
            self.attachment.ready(&client).await;
            client.call_raw(op, input).await
        };
        let mut reply = tokio::select! {
            biased;
            // Dropping the call closes its connection, and nothing has been consumed.
            () = context.ct.cancelled() => return Err(Tools::cancelled()),
            reply = call => reply,
        };
        if let (Some(capped), Ok(reply)) = (capped, &mut reply) {
            capped.explain(&mut reply.output);
        }
        let response = Tools::response(reply.as_ref().map(|reply| &reply.output));
        if let Ok(reply) = reply {
            reply.confirm(false).await;
        }
        Ok(response)
    }
}
