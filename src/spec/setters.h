/* What a choice does to a spec: the functions that the table in options.c names. */
#pragma once

#include "spec/option.h"

/* These work on whichever field the option's row names. */
setter set_switch, set_tristate, set_text;
setter set_ceiling;  /* a switch that no later choice turns off */
setter replace_list; /* a later layer's items replace an earlier one's */
setter add_item, add_tool_pattern, add_path_pattern;
clearer clear_list;

setter set_command, set_bin, set_launcher, set_runtime;
setter set_workspace, add_mount, add_hidden, set_data;
setter set_network, add_host, add_private_host, add_telemetry_host;
setter add_published_port, set_server_http;
setter add_env, add_secret, add_allowed_tool;
setter set_checkpoint_max_file, set_checkpoint_max_total;
setter set_trial_tool, set_trial_arguments;
setter set_memory, set_cpus, set_pids;

clearer clear_command, clear_hosts, clear_private_hosts, clear_secrets, clear_allowed_tools;
clearer clear_mounts;    /* but not the workspace */
clearer clear_inherited; /* a variable with a fixed value grants nothing, and stays */
clearer clear_telemetry_hosts, clear_published_ports;

absolutizer absolutize_workspace, absolutize_mount, absolutize_secret;
source_check check_bin, check_install_scripts;
