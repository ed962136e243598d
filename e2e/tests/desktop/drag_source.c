// A GTK window from which one URI, the first argument, can be dragged.
#include <dlfcn.h>

#define GTK(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(gtk, #name))
enum { FIRST_BUTTON = 1 << 8, COPY = 1 << 1 };

static void *gtk;

static void give(void *window, void *drag, void *selection, unsigned info, unsigned time, char **uris) {
    GTK(int, gtk_selection_data_set_uris, void *, char **)(selection, uris);
}

int main(int count, char **arguments) {
    gtk = dlopen("libgtk-3.so.0", RTLD_NOW);
    GTK(void, gtk_init, void *, void *)(0, 0);
    void *window = GTK(void *, gtk_window_new, int)(0);
    GTK(void, gtk_drag_source_set, void *, int, void *, int, int)(window, FIRST_BUTTON, 0, 0, COPY);
    GTK(void, gtk_drag_source_add_uri_targets, void *)(window);
    GTK(long, g_signal_connect_data, void *, char *, void *, void *, void *, int)
    (window, "drag-data-get", give, arguments + 1, 0, 0);
    GTK(void, gtk_widget_show, void *)(window);
    GTK(void, gtk_main, void)();
}
