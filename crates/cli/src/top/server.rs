//! The HTTP endpoint of `--prometheus`.

use std::net::SocketAddr;
use std::sync::PoisonError;
use std::thread;

use anyhow::{Result, anyhow};
use prometheus_client::encoding::text::encode;
use tiny_http::{Header, Request, Response, Server};

use super::metrics::SharedRegistry;

const PATH: &str = "/metrics";
const CONTENT_TYPE: &str =
    "Content-Type: application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves until the process ends. Returns the URL.
pub fn serve(address: SocketAddr, registry: SharedRegistry) -> Result<String> {
    let server = Server::http(address).map_err(|error| {
        anyhow!("cannot serve on {address}: {error}; give --prometheus a free port of this host")
    })?;
    let url = format!("http://{}{PATH}", server.server_addr());
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let registry = registry.clone();
            // A client that stalls must not hold up the others.
            let _ = thread::Builder::new().spawn(move || answer(request, &registry));
        }
    });
    Ok(url)
}

fn answer(request: Request, registry: &SharedRegistry) {
    let mut text = String::new();
    let response = if request.url().split('?').next() != Some(PATH) {
        Response::from_string(format!("gputime's metrics are at {PATH}\n")).with_status_code(404)
    } else {
        let registry = registry.lock().unwrap_or_else(PoisonError::into_inner);
        encode(&mut text, &registry).expect("a string takes any text");
        let header: Header = CONTENT_TYPE.parse().expect("the header is valid");
        Response::from_data(text).with_header(header)
    };
    let _ = request.respond(response);
}
