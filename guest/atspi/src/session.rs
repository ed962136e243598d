//! The session bus, on which each program is alone. It gets any name that it asks for, and finds no service.
//!
//! Many programs ask for a name to learn whether they are running already, and some exit if there is no bus to ask.

use crate::wire::{DAEMON, Message, Reader, Writer};
use alloc::collections::BTreeSet;
use alloc::string::String;

/// Of `RequestName`, that the caller is now the owner; and of `ReleaseName`, that it was.
const DONE: u32 = 1;
const MAX_NAMES: usize = 256;

/// The names that one program has.
#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    /// Returns the answer's signature, or the last word of an error's name. `caller` is the program's unique name.
    pub fn answer(
        &mut self,
        caller: &str,
        call: &Message,
        body: &mut Writer,
    ) -> Result<&'static str, &'static str> {
        if call.destination != DAEMON {
            return Err("ServiceUnknown");
        }
        let name = Reader::new(&call.body).text().unwrap_or_default();
        let owner = if name == DAEMON {
            Some(DAEMON)
        } else {
            (name == caller || self.0.contains(name)).then_some(caller)
        };
        Ok(match call.member.as_str() {
            "AddMatch" | "RemoveMatch" => "",
            "Hello" => {
                body.text(caller);
                "s"
            }
            "RequestName" if self.0.len() == MAX_NAMES => return Err("LimitsExceeded"),
            "RequestName" => {
                self.0.insert(name.into());
                body.number(DONE);
                "u"
            }
            "ReleaseName" => {
                self.0.remove(name);
                body.number(DONE);
                "u"
            }
            "NameHasOwner" => {
                body.number(owner.is_some().into());
                "b"
            }
            "GetNameOwner" => {
                body.text(owner.ok_or("NameHasNoOwner")?);
                "s"
            }
            "ListNames" | "ListActivatableNames" => {
                // The length of an empty array.
                body.number(0);
                "as"
            }
            "StartServiceByName" => return Err("ServiceUnknown"),
            _ => return Err("UnknownMethod"),
        })
    }
}
