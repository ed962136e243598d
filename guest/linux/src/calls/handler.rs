//! Lets an ordinary function answer a system call: its parameters are the call's arguments, each cut to its own type.

use crate::errno::Result;

pub type Arguments = [u64; 6];

pub trait Argument {
    fn from_register(value: u64) -> Self;
}

pub trait Answer {
    fn into_register(self) -> u64;
}

pub trait Handler<Parameters> {
    fn handle(&self, arguments: &Arguments) -> Result<u64>;
}

macro_rules! numbers {
    ($($kind:ty)*) => {$(
        impl Argument for $kind {
            fn from_register(value: u64) -> Self {
                value as $kind
            }
        }

        impl Answer for $kind {
            fn into_register(self) -> u64 {
                self as u64
            }
        }
    )*};
}

numbers!(i32 u32 i64 u64 usize);

impl Answer for () {
    fn into_register(self) -> u64 {
        0
    }
}

macro_rules! handlers {
    ($(($($kind:ident $index:tt),*))*) => {$(
        impl<Function, Output: Answer, $($kind: Argument),*> Handler<($($kind,)*)> for Function
        where
            Function: Fn($($kind),*) -> Result<Output>,
        {
            fn handle(&self, _arguments: &Arguments) -> Result<u64> {
                self($($kind::from_register(_arguments[$index])),*).map(Answer::into_register)
            }
        }
    )*};
}

handlers! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
