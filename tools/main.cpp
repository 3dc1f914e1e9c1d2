#include "verb.hpp"

int main(int argc, char** argv) { return mote::run_command_line(argc, argv, nullptr); }
