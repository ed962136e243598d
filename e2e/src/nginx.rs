//! nginx, serving a folder over HTTPS.

use crate::process::{Run, Running, free_port, server};
use crate::sandbox::Sandbox;
use std::path::{Path, PathBuf};

pub struct Nginx {
    pub url: String,
    pub port: u16,
    log: PathBuf,
    _server: Running,
}

impl Nginx {
    pub fn serve(sandbox: &Sandbox, site: &Path) -> Self {
        Self::serve_with(sandbox, site, "", "")
    }

    /// With more words for `listen`, and more lines for `server`.
    pub fn serve_with(sandbox: &Sandbox, site: &Path, options: &str, lines: &str) -> Self {
        let port = free_port();
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path scratch;"))
            .concat();
        let config = format!(
            "user root root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
             http {{ {scratch} log_format paths $uri; access_log access.log paths;
                 server {{ listen 127.0.0.1:{port} ssl {options}; {lines} ssl_certificate ../tls.pem; ssl_certificate_key ../tls.key; root {site:?}; }} }}"
        );
        let config = sandbox.write("nginx/nginx.conf", config);
        let running = server("nginx")
            .args(["-e", "stderr", "-p"])
            .arg(sandbox.path("nginx"))
            .arg("-c")
            .arg(config)
            .start();
        Self {
            url: format!("https://origin.test:{port}/"),
            port,
            log: sandbox.path("nginx/access.log"),
            _server: running.listening_on(port),
        }
    }

    /// The path of each request so far.
    pub fn requests(&self) -> Vec<String> {
        std::fs::read_to_string(&self.log).unwrap().lines().map(String::from).collect()
    }
}
