//! One request and its response, as bytes. `ureq-proto` knows HTTP/1.1, and this leads it through its states.

use crate::connection::End;
use crate::invalid_input;
use http::Response;
use std::io::{self, ErrorKind};
use ureq_proto::BodyMode;
use ureq_proto::client::state::{Prepare, RecvBody, RecvResponse, Redirect};
use ureq_proto::client::{Call, RecvBodyResult, RecvResponseResult, RedirectAuthHeaders, SendRequestResult};

/// The longest head of a request or of a response, in bytes.
const MAX_HEAD: usize = 64 << 10;

pub struct Exchange {
    stage: Stage,
    /// What the server has sent that has yet to be understood.
    pub received: Vec<u8>,
    pub head: Option<Response<()>>,
    pub body: Vec<u8>,
}

enum Stage {
    Head(Call<RecvResponse>),
    Body(Call<RecvBody>),
    Redirect(Call<Redirect>),
    Complete,
}

impl Exchange {
    /// Also returns the bytes of the request.
    pub fn begin(mut call: Call<Prepare>, body: &[u8]) -> io::Result<(Self, Vec<u8>)> {
        if !body.is_empty() {
            call.force_send_body();
        }
        let mut call = call.proceed();
        let mut bytes = vec![0; MAX_HEAD];
        let length = call.write(&mut bytes).map_err(invalid_input)?;
        bytes.truncate(length);
        let call = match call.proceed().map_err(invalid_input)? {
            None => return Err(invalid_input("the request's headers are over 64 KiB")),
            Some(SendRequestResult::RecvResponse(call)) => call,
            Some(SendRequestResult::SendBody(mut call)) => {
                bytes.extend_from_slice(body);
                call.consume_direct_write(body.len()).map_err(invalid_input)?;
                call.proceed()
                    .ok_or_else(|| invalid_input("the request's body is not of its stated length"))?
            }
            Some(SendRequestResult::Await100(_)) => {
                return Err(invalid_input("a request can't have `Expect`"));
            }
        };
        Ok((Self { stage: Stage::Head(call), received: Vec::new(), head: None, body: Vec::new() }, bytes))
    }

    pub fn is_complete(&self) -> bool {
        matches!(self.stage, Stage::Redirect(_) | Stage::Complete)
    }

    /// The request that a complete response sends the client on to.
    pub fn take_redirect(&mut self) -> io::Result<Option<Call<Prepare>>> {
        match std::mem::replace(&mut self.stage, Stage::Complete) {
            Stage::Redirect(mut call) => call.as_new_call(RedirectAuthHeaders::Never).map_err(malformed),
            _ => Ok(None),
        }
    }

    /// Understands as much as it can of what has been received.
    pub fn advance(&mut self, end: Option<End>) -> io::Result<()> {
        let mut stage = std::mem::replace(&mut self.stage, Stage::Complete);
        if let Stage::Head(call) = stage {
            stage = self.read_head(call)?;
        }
        if let Stage::Body(call) = stage {
            stage = self.read_body(call, end)?;
        }
        self.stage = stage;
        if end.is_some() && !self.is_complete() {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the download was cut short"));
        }
        if self.received.len() > MAX_HEAD {
            return Err(io::Error::new(ErrorKind::InvalidData, "the server's headers are over 64 KiB"));
        }
        Ok(())
    }

    fn read_head(&mut self, mut call: Call<RecvResponse>) -> io::Result<Stage> {
        // A response such as 103 is used up, and gives no head.
        while self.head.is_none() {
            let (used, head) = call.try_response(&self.received, false).map_err(malformed)?;
            if used == 0 {
                return Ok(Stage::Head(call));
            }
            self.received.drain(..used);
            self.head = head;
        }
        Ok(match call.proceed() {
            Some(RecvResponseResult::RecvBody(call)) => Stage::Body(call),
            Some(RecvResponseResult::Redirect(call)) => Stage::Redirect(call),
            Some(RecvResponseResult::Cleanup(_)) | None => Stage::Complete,
        })
    }

    fn read_body(&mut self, mut call: Call<RecvBody>, end: Option<End>) -> io::Result<Stage> {
        loop {
            let start = self.body.len();
            self.body.resize(start + self.received.len(), 0);
            let (used, written) = call.read(&self.received, &mut self.body[start..]).map_err(malformed)?;
            self.body.truncate(start + written);
            self.received.drain(..used);
            if used == 0 {
                break;
            }
        }
        let has_ended = match call.body_mode() {
            BodyMode::CloseDelimited => end == Some(End::Closed),
            _ => call.can_proceed(),
        };
        if !has_ended {
            return Ok(Stage::Body(call));
        }
        Ok(match call.proceed() {
            Some(RecvBodyResult::Redirect(call)) => Stage::Redirect(call),
            Some(RecvBodyResult::Cleanup(_)) | None => Stage::Complete,
        })
    }
}

fn malformed(error: ureq_proto::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the server's reply is malformed: {error}"))
}
