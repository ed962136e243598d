//! What the app's imports work on, and how each is defined and called.
//!
//! The bindings are written out, and not generated. Each function is a plain pointer, and each resource has the one type
//! [`Handle`]. So functions of one signature share Wasmtime's generic code, which is most of this crate's size.

use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use pico_engine::components::version_of;
use pico_os::{SharedProcess, event_loop};
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, ResourceType};
use wasmtime::{Result, StoreContextMut};

/// Names a resource, whether the app owns or borrows it.
pub type Handle = wasmtime::component::ResourceDynamic;

/// The data of Wasmtime's store.
pub struct App {
    pub process: SharedProcess,
    /// The descriptors of the folders that are open at the start.
    pub preopens: Vec<u32>,
    resources: Vec<Option<Rc<dyn Any>>>,
    free_slots: Vec<u32>,
}

/// Something that the app can have a handle on.
pub trait Resource: Any {
    const KIND: Kind;
}

/// Tells the types of resource apart, for Wasmtime.
#[derive(Clone, Copy)]
pub enum Kind {
    Error,
    Pollable,
    InputStream,
    OutputStream,
    TerminalInput,
    TerminalOutput,
    Descriptor,
    DirectoryEntries,
    Network,
    Addresses,
    TcpSocket,
    UdpSocket,
    IncomingDatagrams,
    OutgoingDatagrams,
}

/// An interface that is being defined.
pub struct Interface<'a> {
    pub instance: LinkerInstance<'a, App>,
    /// What comes before the name of each function that is defined next.
    prefix: String,
}

impl App {
    pub fn new(process: SharedProcess, preopens: Vec<u32>) -> Self {
        Self { process, preopens, resources: Vec::new(), free_slots: Vec::new() }
    }

    /// Gives the app a new resource.
    pub fn add<T: Resource>(&mut self, resource: T) -> Handle {
        self.insert(Rc::new(resource), T::KIND)
    }

    /// Returns what a handle names. It outlives the handle for as long as another resource holds it.
    pub fn get<T: Resource>(&mut self, handle: &Handle) -> Rc<T> {
        let resource = self.resources.get(handle.rep() as usize).and_then(Clone::clone);
        match resource.map(Rc::downcast) {
            Some(Ok(resource)) => resource,
            _ => self.trap("it passed a resource of the wrong type"),
        }
    }

    /// Ends an app that has broken a rule of WASI's.
    pub fn trap(&mut self, cause: &str) -> ! {
        self.process.crash(cause)
    }

    /// Does what is due before an import goes back to the app's code.
    pub fn before_return(&mut self) {
        self.process.release();
        event_loop::turn_if_overdue();
    }

    fn insert(&mut self, resource: Rc<dyn Any>, kind: Kind) -> Handle {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.resources.push(None);
            self.resources.len() as u32 - 1
        });
        self.resources[slot as usize] = Some(resource);
        Handle::new_own(slot, kind as u32)
    }

    fn remove(&mut self, slot: u32) {
        if self.resources.get_mut(slot as usize).and_then(Option::take).is_some() {
            self.free_slots.push(slot);
        }
    }
}

impl<'a> Interface<'a> {
    /// `name` has no version. Wasmtime matches the one that is added with any that is compatible.
    pub fn new(linker: &'a mut Linker<App>, name: &str) -> Result<Self> {
        let instance = linker.instance(&format!("{name}@{}", version_of(name)))?;
        Ok(Self { instance, prefix: String::new() })
    }

    /// Defines a type of resource. The functions that are defined after it are its methods.
    pub fn resource(&mut self, name: &str, kind: Kind) -> Result<()> {
        self.prefix = format!("[method]{name}.");
        self.instance.resource(name, ResourceType::host_dynamic(kind as u32), |mut store, slot| {
            store.data_mut().remove(slot);
            Ok(())
        })
    }

    pub fn function<Parameters, Results>(
        &mut self,
        name: &str,
        body: fn(&mut App, Parameters) -> Results,
    ) -> Result<()>
    where
        Parameters: ComponentNamedList + Lift + 'static,
        Results: ComponentNamedList + Lower + 'static,
    {
        let name = [&self.prefix, name].concat();
        self.instance.func_wrap(&name, move |mut store: StoreContextMut<'_, App>, parameters| {
            let results = body(store.data_mut(), parameters);
            store.data_mut().before_return();
            Ok(results)
        })
    }
}

/// Defines a table of functions in an [`Interface`]. Each body has the app.
macro_rules! define {
    ($interface:ident, |$app:ident| {
        $($name:literal($($argument:ident: $kind:ty),*) $(-> $result:ty)? => $body:expr;)*
    }) => {$({
        fn run($app: &mut $crate::app::App, $($argument: $kind),*) $(-> $result)? {
            let _ = &$app;
            $body
        }
        $interface.function($name, |app, ($($argument,)*): ($($kind,)*)| {
            $crate::app::define!(@tuple run(app, $($argument),*) $(, $result)?)
        })?;
    })*};
    (@tuple $call:expr) => { $call };
    (@tuple $call:expr, $result:ty) => { ($call,) };
}
pub(crate) use define;

/// Declares one of WIT's enums. Each case has its name there, and its name here.
macro_rules! wit_enum {
    ($(#[$attribute:meta])* $name:ident { $($text:literal $case:ident,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[derive(wasmtime::component::ComponentType, wasmtime::component::Lift, wasmtime::component::Lower)]
        #[component(enum)]
        #[repr(u8)]
        // Wasmtime makes some cases from their numbers, and others are here only to keep those numbers.
        #[allow(dead_code)]
        pub enum $name {
            $(#[component(name = $text)] $case,)*
        }
    };
}
pub(crate) use wit_enum;
