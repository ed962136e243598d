//! Starts an app whose `main` takes any Wasm target for a browser, as that of eframe's template does.
//!
//! Such a `main` spawns a future, which finds a canvas in the page, and starts a [`WebRunner`] on it.

use crate::runner::Runner;
use crate::{AppCreator, WebOptions};
use std::cell::RefCell;
use std::pin::pin;
use std::task::{Context, Waker};
use wasm_bindgen::JsValue;

thread_local! {
    /// The app that has been started, until the future that started it has ended.
    static STARTED: RefCell<Option<Runner<'static>>> = const { RefCell::new(None) };
}

#[derive(Clone, Default)]
pub struct WebRunner;

impl WebRunner {
    pub fn new() -> Self {
        Self
    }

    pub async fn start(
        &self,
        _canvas: web_sys::HtmlCanvasElement,
        _options: WebOptions,
        creator: AppCreator<'static>,
    ) -> Result<(), JsValue> {
        let runner = Runner::new(creator).map_err(|error| JsValue(error.to_string()))?;
        STARTED.set(Some(runner));
        Ok(())
    }
}

/// Runs a future to its end, and then the app that it has started, if any. With no browser, nothing could wake a future
/// that waits, so that is a panic.
pub fn spawn_local(future: impl Future<Output = ()> + 'static) {
    let poll = pin!(future).poll(&mut Context::from_waker(Waker::noop()));
    assert!(poll.is_ready(), "a future given to `spawn_local` waits, which it can't on Picodesk");
    if let Some(Err(error)) = STARTED.take().map(Runner::run) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

/// Writes the log to standard error.
pub struct WebLogger;

impl WebLogger {
    pub fn init(level: log::LevelFilter) -> Result<(), log::SetLoggerError> {
        log::set_max_level(level);
        log::set_logger(&Self)
    }
}

impl log::Log for WebLogger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        eprintln!("[{} {}] {}", record.level(), record.target(), record.args());
    }

    fn flush(&self) {}
}

pub mod wasm_bindgen {
    /// An error's text.
    #[derive(Clone, Debug)]
    pub struct JsValue(pub(super) String);

    impl JsValue {
        pub fn as_string(&self) -> Option<String> {
            Some(self.0.clone())
        }
    }

    pub trait JsCast: Sized {
        fn dyn_into<T: From<Self>>(self) -> Result<T, Self> {
            Ok(self.into())
        }
    }
}

/// A page in which each element is the app's canvas.
pub mod web_sys {
    pub struct Window;

    pub struct Document;

    #[derive(Clone, Debug)]
    pub struct Element;

    pub type HtmlCanvasElement = Element;

    pub fn window() -> Option<Window> {
        Some(Window)
    }

    impl Window {
        pub fn document(&self) -> Option<Document> {
            Some(Document)
        }
    }

    impl Document {
        pub fn get_element_by_id(&self, _id: &str) -> Option<Element> {
            Some(Element)
        }
    }

    impl Element {
        /// Apps remove their page's "Loading" text, which was never shown here.
        pub fn remove(&self) {}

        /// Apps put their failure to start in the page. It goes to standard error.
        pub fn set_inner_html(&self, html: &str) {
            eprintln!("{html}");
        }
    }

    impl super::wasm_bindgen::JsCast for Element {}
}
