//! The names that the bridge uses and X does not predefine.

use x11rb_protocol::protocol::xproto::Atom;

macro_rules! atoms {
    ($($field:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Default)]
        pub struct Atoms {
            $(pub $field: Atom,)*
        }

        impl Atoms {
            pub const NAMES: &[&str] = &[$($name,)*];

            /// `next` gives the atom for each of the names in turn.
            pub fn collect(mut next: impl FnMut() -> Option<Atom>) -> Option<Self> {
                Some(Self { $($field: next()?,)* })
            }
        }
    };
}

atoms! {
    active_window = "_NET_ACTIVE_WINDOW",
    clipboard = "CLIPBOARD",
    delete_window = "WM_DELETE_WINDOW",
    drag_aware = "XdndAware",
    drag_copy = "XdndActionCopy",
    drag_drop = "XdndDrop",
    drag_enter = "XdndEnter",
    drag_leave = "XdndLeave",
    drag_position = "XdndPosition",
    drag_selection = "XdndSelection",
    drag_status = "XdndStatus",
    frame_extents = "_NET_FRAME_EXTENTS",
    fullscreen = "_NET_WM_STATE_FULLSCREEN",
    html = "text/html",
    icon = "_NET_WM_ICON",
    incr = "INCR",
    maximized_horizontally = "_NET_WM_STATE_MAXIMIZED_HORZ",
    maximized_vertically = "_NET_WM_STATE_MAXIMIZED_VERT",
    motif_hints = "_MOTIF_WM_HINTS",
    move_resize = "_NET_WM_MOVERESIZE",
    net_name = "_NET_WM_NAME",
    net_state = "_NET_WM_STATE",
    ping = "_NET_WM_PING",
    plain_text = "text/plain;charset=utf-8",
    png = "image/png",
    protocols = "WM_PROTOCOLS",
    settings = "_XSETTINGS_SETTINGS",
    settings_selection = "_XSETTINGS_S0",
    supported = "_NET_SUPPORTED",
    supporting_check = "_NET_SUPPORTING_WM_CHECK",
    take_focus = "WM_TAKE_FOCUS",
    targets = "TARGETS",
    type_dialog = "_NET_WM_WINDOW_TYPE_DIALOG",
    type_menu = "_NET_WM_WINDOW_TYPE_MENU",
    type_normal = "_NET_WM_WINDOW_TYPE_NORMAL",
    type_splash = "_NET_WM_WINDOW_TYPE_SPLASH",
    type_toolbar = "_NET_WM_WINDOW_TYPE_TOOLBAR",
    type_utility = "_NET_WM_WINDOW_TYPE_UTILITY",
    uri_list = "text/uri-list",
    utf8_string = "UTF8_STRING",
    window_type = "_NET_WM_WINDOW_TYPE",
    wm_state = "WM_STATE",
}
