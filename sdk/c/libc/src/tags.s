# The exception tags that `longjmp` and `throw` use. Since version 22, Clang leaves it to a library to define them.

    .tagtype __c_longjmp i32
    .weak __c_longjmp
__c_longjmp:

    .tagtype __cpp_exception i32
    .weak __cpp_exception
__cpp_exception:
