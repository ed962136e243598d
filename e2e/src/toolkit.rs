//! Two publishers' egui apps, and what a client downloads of each. A test and the benchmark share it.

use crate::forge;
use crate::origin::Origin;
use crate::process::Run;
use crate::sandbox::{HOST, Sandbox};
use crate::screen::Picture;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use pico_abi::boot::BootBlock;
use pico_image::Object;

/// A sample app, under a key and on an origin of its own.
pub struct Publisher {
    pub sandbox: Sandbox,
    pub origin: Origin,
    pub link: String,
    name: String,
}

impl Publisher {
    /// `client` trusts the origin's certificate.
    pub fn new(client: &Sandbox, name: &str) -> Self {
        let sandbox = Sandbox::default();
        let origin = Origin::serve_folder(client, sandbox.path("site").to_str().unwrap());
        let own_key = sandbox.read("key");
        crate::samples::publish(&sandbox, &[name]);
        // Each sample is packed apart, but all with one key.
        sandbox.write("key", own_key);
        let key = forge::signing_key(&sandbox);
        let path = format!("site/{name}.boot");
        let packed = sandbox.read(&path);
        let first_key = key.verifying_key().to_bytes();
        sandbox
            .write(&path, forge::sign(&key, BootBlock { first_key, ..BootBlock::parse(&packed).unwrap().0 }));
        let link = format!("pico://{HOST}/{name}#k={}&o={}", URL_SAFE_NO_PAD.encode(first_key), origin.url);
        Self { sandbox, origin, link, name: name.into() }
    }

    /// Fetches all of the app, and returns the bytes that this took.
    pub fn fetch(&self, client: &Sandbox) -> u64 {
        self.origin.take_log();
        client.picodesk(["apps", "update", &self.link]).run().succeeded();
        self.bytes_served()
    }

    /// Runs the app to its first frame. Returns the bytes that this took, and the picture.
    ///
    /// After that frame the client goes on to fetch the rest. To leave that out of the count, the origin refuses all
    /// that leads to the whole code. An app that needed any of it would never draw.
    pub fn first_frame(&self, client: &Sandbox) -> (u64, Picture) {
        let site = self.sandbox.path("site");
        let manifest = forge::manifest(&site, &self.name);
        let code = manifest.part(forge::code()).unwrap();
        let toolkit = manifest.toolkit.iter().map(|toolkit| toolkit.part.recipe);
        let patches = code.deltas.iter().map(|delta| delta.patch);
        let later: Vec<String> =
            patches.chain(toolkit).chain([code.recipe]).map(|object| object.path()).collect();
        self.origin.misbehave(move |request, response| {
            if later.contains(&request.path) {
                *response = crate::origin::Response::plain(404, "");
            }
        });
        self.origin.take_log();
        client.picodesk(["open", &self.link, "--headless", "--screenshot", "frame.png"]).run().succeeded();
        client.settle();
        self.origin.behave();
        (self.bytes_served(), Picture::load(&client.path("frame.png")))
    }

    /// The bytes of the code's own packs, which is what it takes with no toolkit.
    pub fn size_of_code(&self) -> u64 {
        let site = self.sandbox.path("site");
        let recipe = forge::recipe(&site, forge::manifest(&site, &self.name).part(forge::code()).unwrap());
        recipe.packs.iter().map(|pack| u64::from(pack.size)).sum()
    }

    /// What has been served since the log was last taken, the runtime aside.
    fn bytes_served(&self) -> u64 {
        let site = self.sandbox.path("site");
        let manifest = forge::manifest(&site, &self.name);
        let runtime = manifest.part(pico_image::Role::Runtime).unwrap();
        let aside: Vec<String> =
            forge::recipe(&site, runtime).packs.iter().chain([&runtime.recipe]).map(Object::path).collect();
        let mut log = self.origin.take_log();
        log.retain(|served| !aside.contains(&served.path));
        // A client that has been refused something asks for the boot block again, to see if the release has gone.
        let (boot_blocks, objects): (Vec<_>, Vec<_>) =
            log.iter().partition(|served| served.path.ends_with(".boot"));
        boot_blocks.iter().take(1).chain(&objects).map(|served| served.bytes).sum()
    }
}
