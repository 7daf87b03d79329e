/* What each setting does to a spec: the functions that the table in options.c names. */
#pragma once

#include "spec/layer.h"

typedef int setter(struct spec *spec, const struct setting *setting, struct error *err);
typedef char *anchorer(const struct setting *setting, struct error *err);

setter set_description;
setter set_command;
setter set_args;
setter set_serves_mounts;
setter set_workspace;
setter add_mount;
setter set_sensitive;
setter set_data;
setter set_network;
setter add_env;
setter set_memory;
setter set_cpus;
setter set_pids;
setter check_ceiling;
setter set_protect;
setter add_unprotect;
setter set_exec_tmp;
setter set_lazy;
setter set_audit;
setter set_checkpoint;
setter add_checkpoint_exclude;
setter add_checkpoint_include;
setter set_checkpoint_max_file;
setter set_checkpoint_max_total;
setter add_host;
setter add_private_host;
setter add_secret;
setter add_allowed_tool;
setter add_denied_tool;
setter add_writing_tool;
setter set_prompts;
setter set_resources;

anchorer anchor_workspace;
anchorer anchor_mount;
anchorer anchor_secret;
