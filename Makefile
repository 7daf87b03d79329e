# make              build/mcp-box
# make unit         build/unit, the unit tests
# make servers      the built-in C servers, to try outside an image
# make install      into DESTDIR and PREFIX; also `uninstall`. A cross build adds SHARED=
# make dist         build/dist/mcp-box, which needs no library on the host
# make SANITIZE=1   any of those under ASan and UBSan, in build/asan; there also `fuzzers`
# make WERROR=1     warnings are errors

PKG_CONFIG ?= pkg-config
ZIG ?= zig
BUILD ?= build$(if $(SANITIZE),/asan)
# The binary can be linked with other pins, in another folder, from the same objects.
PINS ?= images/pins.json
OUT ?= $(BUILD)
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wvla -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wimplicit-fallthrough \
	-Wno-overlength-strings $(if $(WERROR),-Werror)
LANGUAGE := -std=c17 -D_GNU_SOURCE -D_DARWIN_C_SOURCE -Isrc
HARDENING := -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2

ifdef SANITIZE
CC := clang
CFLAGS := -O1 -g -fno-omit-frame-pointer
HARDENING := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
endif

HOST_PACKAGES := libcurl libarchive libcjson libuv yaml-0.1 libssl libcrypto libgit2 zlib
# What each built-in server links, as PACKAGES_<name>.
PACKAGES_fetch := libcurl gumbo
PACKAGES_sqlite := sqlite3

SYSTEM := $(shell uname)
ifeq ($(SYSTEM),Linux)
SERVERS := $(filter-out core,$(notdir $(patsubst %/,%,$(wildcard src/servers/*/))))
INIT_CC ?= cc
HOW_TO_INSTALL := docs/install.md lists the packages
else
INIT_CC ?= $(ZIG_CC)
HOW_TO_INSTALL := run scripts/brew-packages
# What runs in a box is written for Linux alone.
NOT_HERE := src/init/% src/servers/% tests/unit/init/% tests/unit/servers/% dist/%
# Homebrew keeps libarchive out of pkg-config's way, and may have an older OpenSSL in it.
BREW := $(shell brew --prefix 2>/dev/null)
ifneq ($(BREW),)
BREW_PATH := $(BREW)/opt/libarchive/lib/pkgconfig:$(BREW)/opt/openssl@3/lib/pkgconfig
PKG_CONFIG := env PKG_CONFIG_PATH=$(PKG_CONFIG_PATH):$(BREW_PATH) $(PKG_CONFIG)
endif
endif
SERVER_PACKAGES := $(foreach server,$(SERVERS),$(PACKAGES_$(server)))

# Libraries' headers are system headers: their warnings are not ours.
package_cflags = $(if $(strip $1),$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1)))
package_libs = $(if $(strip $1),$(shell $(PKG_CONFIG) --libs $1))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

HOST_CFLAGS := $(call package_cflags,$(HOST_PACKAGES))
HOST_LIBS ?= $(call package_libs,$(HOST_PACKAGES))
# The checkpoints' tests use SQLite, also where the servers are not built.
TEST_PACKAGES := $(sort sqlite3 $(SERVER_PACKAGES))
TEST_CFLAGS = -Itests $(call package_cflags,check $(TEST_PACKAGES))
TEST_LIBS = $(HOST_LIBS) $(call package_libs,$(TEST_PACKAGES))

BASE_SOURCES := $(wildcard src/base/*.c)
INIT_SOURCES := $(wildcard src/init/*.c src/wire/*.c) $(BASE_SOURCES)
HOST_SOURCES := $(filter-out src/init/%,$(wildcard src/*/*.c src/launcher/*/*.c))
# All but the entry points, for the tests to link.
LIBRARY_SOURCES := $(filter-out %/main.c $(NOT_HERE),$(wildcard src/*/*.c src/*/*/*.c))
UNIT_SOURCES := $(filter-out $(NOT_HERE),$(wildcard tests/unit/*.c tests/unit/*/*.c tests/unit/*/*/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))

SYSTEM_LIBS := -pthread -lresolv
LINK = $(CC) $(CFLAGS) $(HARDENING) $(LDFLAGS) -o $@ $^ $(SYSTEM_LIBS)

.PHONY: all unit servers fuzzers dist install uninstall lint-flags clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(OUT)/mcp-box
unit: $(BUILD)/unit
servers: $(SERVERS:%=$(BUILD)/servers/mcp-box-%)
fuzzers: $(FUZZERS)

$(OUT)/mcp-box: $(call objects,$(HOST_SOURCES)) $(OUT)/assets.o
	$(LINK) $(HOST_LIBS)

$(BUILD)/obj/src/servers/%.o: EXTRA_CFLAGS = $(call package_cflags,$(SERVER_PACKAGES))
$(BUILD)/obj/tests/%.o: EXTRA_CFLAGS = $(TEST_CFLAGS)
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(HOST_CFLAGS) $(EXTRA_CFLAGS) $(CPPFLAGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

SERVER_SOURCES := $(wildcard src/servers/core/*.c src/mcp/*.c) $(BASE_SOURCES)
server_objects = $(call objects,$(wildcard src/servers/$1/*.c) $(SERVER_SOURCES))
$(BUILD)/servers/mcp-box-%: $$(call server_objects,$$*)
	@mkdir -p $(@D)
	$(LINK) $(call package_libs,$(PACKAGES_$*))

# The init is a static Linux program whatever the host is, so on macOS zig compiles it. To embed one
# for another engine architecture, add it to INIT_ARCHES; on Linux also name its compiler, e.g.
# INIT_CC_arm64. INIT_FROM names a folder of inits that were built elsewhere.
INIT_ARCHES ?= $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
ZIG_CC = $(ZIG) cc -target $(subst amd64,x86_64,$(subst arm64,aarch64,$*))-linux-musl
INIT_DIR ?= build/init
INIT_FROM ?= $(INIT_DIR)
$(INIT_DIR)/%: $(INIT_SOURCES) $(wildcard src/init/*.h src/wire/*.h src/base/*.h)
	@mkdir -p $(@D)
	$(or $(INIT_CC_$*),$(INIT_CC)) $(LANGUAGE) $(WARNINGS) -DIN_INIT -O2 -fstack-protector-strong -static -s \
		-ffunction-sections -fdata-sections -Wl,--gc-sections -o $@ $(INIT_SOURCES)

# What is missing stops the build before anything is compiled. `dist` gets its own libraries.
GOALS := $(filter-out clean uninstall lint-flags,$(or $(MAKECMDGOALS),all))
ifneq ($(filter-out dist $(INIT_DIR)/%,$(GOALS)),)
ifeq ($(strip $(HOST_LIBS)),)
$(error pkg-config does not find all of $(HOST_PACKAGES); $(HOW_TO_INSTALL))
endif
endif
NEEDS_ZIG := $(and $(GOALS),$(filter $(INIT_DIR),$(INIT_FROM)), \
	$(filter $(ZIG),$(foreach arch,$(INIT_ARCHES),$(or $(INIT_CC_$(arch)),$(INIT_CC)))))
ifneq ($(NEEDS_ZIG),)
ifeq ($(shell command -v $(ZIG)),)
$(error the init, which is a Linux program, needs zig to compile; $(HOW_TO_INSTALL))
endif
endif

# What the binary carries. The list is rewritten only when it changes, so a removed file counts.
ASSET_ROOTS := profiles images src/base src/mcp src/servers flake.nix flake.lock nix/images
ASSETS := $(filter-out images/pins.json, \
	$(sort $(shell find $(ASSET_ROOTS) -type f ! -name '.*' ! -path '*/node_modules/*')))
ASSET_WORDS := $(ASSETS) images/pins.json=$(PINS) \
	$(foreach arch,$(INIT_ARCHES),init/$(arch)=$(INIT_FROM)/$(arch))
$(OUT)/assets.list: FORCE
	@mkdir -p $(@D)
	@echo $(ASSET_WORDS) | cmp -s - $@ || echo $(ASSET_WORDS) >$@
$(OUT)/assets.c: scripts/embed $(OUT)/assets.list $(ASSETS) $(PINS) $(INIT_ARCHES:%=$(INIT_FROM)/%)
	@sh scripts/embed $(ASSET_WORDS) >$@
$(OUT)/assets.o: $(OUT)/assets.c src/os/assets.h
	$(CC) $(LANGUAGE) $(CFLAGS) -c -o $@ $<

$(BUILD)/library.a: $(call objects,$(LIBRARY_SOURCES)) $(OUT)/assets.o
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/unit: $(call objects,$(UNIT_SOURCES)) $(BUILD)/library.a
	$(LINK) $(TEST_LIBS) $(call package_libs,check)

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/library.a
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(TEST_LIBS)

dist: $(OUT)/dist/mcp-box
$(BUILD)/dist/libraries/flags: scripts/dist-libraries Makefile
	@mkdir -p $(@D)
	PKG_CONFIG="$(PKG_CONFIG)" scripts/dist-libraries $(@D) $(HOST_PACKAGES) >$@
DIST_SOURCES := $(HOST_SOURCES) $(filter-out $(NOT_HERE),dist/standalone.c)
$(OUT)/dist/mcp-box: $(BUILD)/dist/libraries/flags $(call objects,$(DIST_SOURCES)) $(OUT)/assets.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(SYSTEM_LIBS) $$(cat $<)

# The binary writes its own man page and completions, as FILE=WORDS with commas for spaces.
# SHARED= leaves them out, for a binary that cannot run here.
SHARED := man/man1/mcp-box.1=__manual bash-completion/completions/mcp-box=completion,bash \
	zsh/site-functions/_mcp-box=completion,zsh fish/vendor_completions.d/mcp-box.fish=completion,fish

install: $(OUT)/mcp-box
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $< "$(DESTDIR)$(PREFIX)/bin/mcp-box"
	set -e; for row in $(SHARED); do \
		file="$(DESTDIR)$(PREFIX)/share/$${row%=*}"; install -d "$${file%/*}"; \
		$< $$(echo "$${row#*=}" | tr , ' ') >"$$file"; chmod 644 "$$file"; \
	done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/mcp-box"
	for row in $(SHARED); do rm -f "$(DESTDIR)$(PREFIX)/share/$${row%=*}"; done

lint-flags:
	@echo $(LANGUAGE) $(WARNINGS) $(HOST_CFLAGS) $(TEST_CFLAGS)

clean:
	rm -rf build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
