# Makes the caches that packages' install scripts would make. It runs in a container, whose root is the app's image.
#
# The root is read-only, so each cache goes to its own path under $out. That folder leaves as a tar archive on the
# standard output. Each step depends on a kind of file, and is skipped if the image lacks that or its tool.

set -eu
export LC_ALL=C PATH=/usr/sbin:/usr/bin HOME=/tmp/home
out=/tmp/out
lib=/usr/lib/x86_64-linux-gnu
exec 3>&1 >&2

# Says what is being made, for the error that may follow, and makes the folder for it.
step() {
    echo "making $1"
    mkdir -p "$out$2"
}

# For a tool that writes into the folder that it reads: makes a writable folder of links to that one's entries.
shadow() {
    ln -s "$1"/* "$out$1"
}

unshadow() {
    find "$out$1" -maxdepth 1 -type l -delete
}

mkdir -p $out

if [ -x /usr/sbin/ldconfig ]; then
    step "the cache of libraries" /etc
    ldconfig -X -C $out/etc/ld.so.cache
fi

if [ -d /usr/share/ca-certificates/mozilla ]; then
    step "the bundle of certificates" /etc/ssl/certs
    ln -s /usr/share/ca-certificates/*/*.crt $out/etc/ssl/certs
    if [ -x /usr/bin/openssl ]; then
        openssl rehash $out/etc/ssl/certs
    fi
    sed -s '$a\' /usr/share/ca-certificates/*/*.crt >$out/etc/ssl/certs/ca-certificates.crt
fi

if [ -x /usr/bin/fc-cache ]; then
    step "the cache of fonts" /var/cache/fontconfig
    echo "<fontconfig><cachedir>$out/var/cache/fontconfig</cachedir><include>/etc/fonts/fonts.conf</include></fontconfig>" \
        >/tmp/fonts.conf
    FONTCONFIG_FILE=/tmp/fonts.conf fc-cache --system-only
fi

pixbuf=$lib/gdk-pixbuf-2.0
if [ -x $pixbuf/gdk-pixbuf-query-loaders ] && [ -d $pixbuf/2.10.0/loaders ]; then
    step "the list of loaders of pictures" $pixbuf/2.10.0
    $pixbuf/gdk-pixbuf-query-loaders $pixbuf/2.10.0/loaders/*.so >$out$pixbuf/2.10.0/loaders.cache
fi

schemas=/usr/share/glib-2.0/schemas
if [ -x $lib/glib-2.0/glib-compile-schemas ] && [ -d $schemas ]; then
    step "the schemas of settings" $schemas
    $lib/glib-2.0/glib-compile-schemas --targetdir $out$schemas $schemas
fi

if [ -x $lib/glib-2.0/gio-querymodules ] && [ -d $lib/gio/modules ]; then
    step "the list of GIO's modules" $lib/gio/modules
    shadow $lib/gio/modules
    $lib/glib-2.0/gio-querymodules $out$lib/gio/modules
    unshadow $lib/gio/modules
fi

for gtk in 2 3; do
    for query in "$lib"/libgtk*/gtk-query-immodules-$gtk.0; do
        for modules in "$lib"/gtk-$gtk.0/*/immodules; do
            if [ -x "$query" ] && [ -d "$modules" ]; then
                step "the list of GTK's input methods" "${modules%/*}"
                "$query" "$modules"/*.so >"$out$modules.cache"
            fi
        done
    done
done

if [ -x /usr/bin/update-mime-database ] && [ -d /usr/share/mime/packages ]; then
    step "the database of types of file" /usr/share/mime
    ln -s /usr/share/mime/packages $out/usr/share/mime
    PKGSYSTEM_ENABLE_FSYNC=0 update-mime-database $out/usr/share/mime
    unshadow /usr/share/mime
fi

for index in /usr/share/icons/*/index.theme; do
    theme=${index%/*}
    if [ -x /usr/bin/gtk-update-icon-cache ] && [ -f "$index" ]; then
        step "the cache of the icons in $theme" "$theme"
        shadow "$theme"
        # Status 1 means that the theme has a name that a cache can't hold. Programs then search its folders.
        gtk-update-icon-cache --force --quiet "$out$theme" || [ $? = 1 ]
        unshadow "$theme"
    fi
done

for python in /usr/bin/python3.[0-9] /usr/bin/python3.[0-9][0-9]; do
    if [ -x "$python" ]; then
        step "the compiled modules of $python" /usr/lib
        PYTHONHASHSEED=0 "$python" -B -S -W ignore -c '
import importlib.util, os, py_compile, sys
out, *tops = sys.argv[1:]
for top in tops:
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(set(inner) - {"test", "tests"})
        for path in sorted(os.path.join(folder, name) for name in names if name.endswith(".py")):
            if os.path.isfile(path):
                py_compile.compile(path, out + importlib.util.cache_from_source(path), quiet=2)
' $out "/usr/lib/${python##*/}" /usr/lib/python3/dist-packages
    fi
done

tar --create --sort=name --directory $out . >&3
