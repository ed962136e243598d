// Stands in for musl's private header, for the files of musl that are compiled with these. No message is translated.

#define LCTRANS_CUR(message) (message)
